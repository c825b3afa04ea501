oned_library(oned_rewrite SOURCES driver.cpp extraction.cpp folding.cpp rewriter.cpp USES oned_ops)
