#include "core/ops/control_flow.h"

#include "core/ir/inference.h"

namespace oned {

template <class Op>
static void infer(const Op&, Inference& io) {
  for (int i = 0; i < io.input_count(); ++i) io.supports_types(i, kAnyType);
  for (int i = 0; i < io.output_count(); ++i) {
    io.set_output(i, io.declared(i).dtype, Shape::unranked());
  }
}

template <class Op>
static void eval(const Op&, Evaluation&) {
  fail("only the runtime can run subgraphs");
}

constinit const OpDef If::def = define<If, infer, eval>({.name = "IF",
                                                         .options = "IfOptions",
                                                         .inputs = {1, Arity::kMany},
                                                         .outputs = {0, Arity::kMany},
                                                         .kind = OpKind::kStateful,
                                                         .types = kAnyType,
                                                         .typed_input = 1});
constinit const OpDef While::def = define<While, infer, eval>({.name = "WHILE",
                                                               .options = "WhileOptions",
                                                               .inputs = {0, Arity::kMany},
                                                               .outputs = {0, Arity::kMany},
                                                               .kind = OpKind::kStateful,
                                                               .types = kAnyType});
constinit const OpDef CallOnce::def = define<CallOnce, infer, eval>({.name = "CALL_ONCE",
                                                                     .options = "CallOnceOptions",
                                                                     .inputs = 0,
                                                                     .outputs = 0,
                                                                     .kind = OpKind::kStateful});

}  // namespace oned
