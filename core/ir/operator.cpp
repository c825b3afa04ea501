#include "core/ir/operator.h"

#include "core/ir/inference.h"

namespace oned {

std::string_view Operator::name() const {
  const auto* opaque = as<Opaque>();
  return opaque != nullptr ? std::string_view(opaque->name) : def_->name;
}

Attributes Operator::attributes(Fields::Spelling spelling) const {
  if (const auto* opaque = as<Opaque>()) return opaque->options;
  Attributes attributes;
  Fields fields = Fields::collecting(attributes, spelling);
  def_->collect(op_.get(), fields);
  return attributes;
}

static void infer(const Opaque&, Inference& io) {
  io.supported_if(false, "there is no kernel for this operator");
  for (int i = 0; i < io.output_count(); ++i) {
    io.set_output(i, io.declared(i).dtype, Shape::unranked());
  }
}

static void eval(const Opaque& op, Evaluation&) { fail("there is no kernel for ", op.name); }

constinit const OpDef Opaque::def = define<Opaque, infer, eval>({.name = "OPAQUE",
                                                                 .inputs = {0, Arity::kMany},
                                                                 .outputs = {0, Arity::kMany},
                                                                 .kind = OpKind::kStateful});

}  // namespace oned
