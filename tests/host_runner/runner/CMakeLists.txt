# The host runner takes the place of the CUDA runtime inside libmki.
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
target_sources(mki PRIVATE block.cpp fiber.cpp graph.cpp runtime_api.cpp)
target_link_libraries(mki PRIVATE $<BUILD_INTERFACE:Boost::context>)
