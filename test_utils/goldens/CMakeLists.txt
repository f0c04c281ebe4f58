# The harness loads this module from its own folder on first use, and finds each operation's golden by name.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(mki_goldens MODULE ${sources})
mki_configure_target(mki_goldens UNSANITIZED)
mki_join_sources(mki_goldens ${sources})
target_link_libraries(mki_goldens PRIVATE mki_test_utils torch)
install(TARGETS mki_goldens LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
