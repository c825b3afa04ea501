oned_library(oned_ir
  SOURCES attributes.cpp builder.cpp dot.cpp dtype.cpp evaluation.cpp graph.cpp inference.cpp lexer.cpp
          operator.cpp parser.cpp printer.cpp shape.cpp sparsity.cpp state.cpp tensor.cpp verifier.cpp
  USES oned_base)
