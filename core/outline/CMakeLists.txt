oned_library(oned_outline SOURCES outline.cpp USES oned_base PRIVATE oned_model_schemas)
