oned_library(oned_rewrite SOURCES driver.cpp folding.cpp rewriter.cpp USES oned_ops)
