// What a plug-in that was built for another version exports. Nothing in it but the version may be called.
#include <cstdlib>

extern "C" const char *MkiPluginVersion() { return "0.0.7"; }
extern "C" void MkiDescribePlugin() { std::abort(); }
