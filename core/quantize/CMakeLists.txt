file(GLOB sources CONFIGURE_DEPENDS *.cpp)
oned_library(oned_quantize SOURCES ${sources} USES oned_evaluate)
# Its inner loops have no sums to reorder, so vectors give the same bits.
set_source_files_properties(weight_rounding.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
