file(GLOB headers CONFIGURE_DEPENDS include/asdops/params/*.h)
target_sources(mki PUBLIC FILE_SET params TYPE HEADERS BASE_DIRS include FILES ${headers})
