file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_test(passes_test SOURCES ${sources} USES oned_evaluate oned_passes oned_test_models)
