# The harness loads this module from its own folder on first use, and finds each operation's golden by name.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(mki_goldens MODULE)
mki_configure_target(mki_goldens UNSANITIZED)
mki_add_sources(mki_goldens AT_ONCE 40 ${sources} ${goldens})
target_compile_options(mki_goldens PRIVATE -O1) # its loops are LibTorch's
target_link_libraries(mki_goldens PRIVATE mki_test_utils torch)
install(TARGETS mki_goldens LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
