
// {{ attr.class }}
{%- if attr.has_storage %}

struct {{ attr.storage() }} : ::mlir::AttributeStorage {
  using KeyTy = std::tuple<{% for parameter in attr.parameters %}{{ parameter.cpp_type }}{% if !loop.last %}, {% endif %}{% endfor %}>;

  explicit {{ attr.storage_class }}({{ attr.parameter_list() }})
{%- for parameter in attr.parameters %}
      {% if loop.first %}:{% else %},{% endif %} {{ parameter.name }}(std::move({{ parameter.name }}))
{%- endfor %} {}

  KeyTy getAsKey() const { return KeyTy({{ attr.parameter_names() }}); }

  bool operator==(const KeyTy &odsKey) const {
{%- for parameter in attr.parameters %}
    {% if loop.first %}return{% else %}    &&{% endif %} {{ parameter.equals_key(*loop.index0) }}
{%- endfor %};
  }

  static ::llvm::hash_code hashKey(const KeyTy &odsKey) {
    return std::apply([](const auto &...odsPart) { return ::llvm::hash_combine(::rlinalg::attr::hash(odsPart)...); }, odsKey);
  }

  static {{ attr.storage_class }} *construct(::mlir::AttributeStorageAllocator &odsAllocator, KeyTy &&odsKey)
{%- if attr.has_custom_constructor %};
{%- else %} {
{%- for parameter in attr.parameters %}
    {{ parameter.allocate_key(*loop.index0) }}
{%- endfor %}
    return new (odsAllocator.allocate<{{ attr.storage_class }}>())
        {{ attr.storage_class }}(std::make_from_tuple<{{ attr.storage_class }}>(std::move(odsKey)));
  }
{%- endif %}
{% for parameter in attr.parameters %}
  {{ parameter.cpp_type }} {{ parameter.name }};
{%- endfor %}
};
{%- endif %}
{%- if attr.is_checked %}

::llvm::LogicalResult {{ attr.class }}::verifyInvariants({{ attr.verifier_signature() }}) {
{%- for parameter in attr.parameters %}
{%- if let Some((condition, words)) = parameter.condition %}
  if (!{{ condition }})
    return emitError() << {{ text::cpp_string(words) }};
{%- endif %}
{%- endfor %}
{%- if attr.has_verifier %}
  return verify(emitError{% for parameter in attr.parameters %}, {{ parameter.name }}{% endfor %});
{%- else %}
  return ::mlir::success();
{%- endif %}
}
{%- endif %}
{%- for builder in attr.builders %}
{%- if let Some(body) = builder.body %}

{{ builder.returns }} {{ attr.class }}::{{ builder.name }}({{ builder.definition() }}) {
  {{ body }}
}
{%- endif %}
{%- endfor %}
{%- if let Some(ValueType { class, expression: Some(expression) }) = attr.value_type %}

{{ class }} {{ attr.class }}::getType() const { return {{ expression }}; }
{%- endif %}
{%- for parameter in attr.accessors() if attr.has_storage %}

{{ parameter.accessor_type }} {{ attr.class }}::{{ parameter.getter() }}() const { return {{ parameter.stored }}; }
{%- endfor %}
{%- if let Some(alias) = attr.alias %}

::mlir::OpAsmAliasResult {{ attr.class }}::getAlias(::llvm::raw_ostream &alias) const {
  alias << {{ text::cpp_string(alias) }};
  return ::mlir::OpAsmAliasResult::OverridableAlias;
}
{%- endif %}
{%- if let Some(Syntax { generated: Some(code), .. }) = attr.syntax %}

::mlir::Attribute {{ attr.class }}::parse(::mlir::AsmParser &odsParser, [[maybe_unused]] ::mlir::Type odsType) {
  [[maybe_unused]] ::llvm::SMLoc odsStart = odsParser.getNameLoc();
  ::mlir::MLIRContext *odsContext = odsParser.getContext();
  [[maybe_unused]] ::mlir::Builder odsBuilder(odsContext);
{%- for parameter in attr.parameters %}
  ::mlir::FailureOr<{{ parameter.parsed_type }}> {{ parameter.parsed() }};
{%- if let Some(reset) = parameter.reset() %}
  {{ reset }}
{%- endif %}
{%- if parameter.is_self_type %}
  if (odsType) {
    auto odsSelfType = ::llvm::dyn_cast<{{ parameter.cpp_type }}>(odsType);
    if (!odsSelfType) {
      odsParser.emitError(odsStart) << "this attribute cannot have type " << odsType;
      return {};
    }
    {{ parameter.parsed() }} = odsSelfType;
  }
{%- endif %}
{%- endfor %}
{%- for line in code.parser %}
  {{ line }}
{%- endfor %}
{%- for parameter in attr.parameters if parameter.is_self_type %}
  if (::mlir::failed({{ parameter.parsed() }})) {
    odsParser.emitError(odsStart) << "expected ':' and a type after this attribute";
    return {};
  }
{%- endfor %}
{%- if attr.is_checked %}
  auto odsEmitError = [&] { return odsParser.emitError(odsStart); };
  return getChecked(::llvm::function_ref<::mlir::InFlightDiagnostic()>(odsEmitError), odsContext
{%- else %}
  return ::rlinalg::attr::build<{{ attr.class }}>(odsContext
{%- endif %}
{%- for parameter in attr.parameters %},
      static_cast<{{ parameter.cpp_type }}>({{ parameter.parsed_value() }})
{%- endfor %});
}

void {{ attr.class }}::print([[maybe_unused]] ::mlir::AsmPrinter &odsPrinter) const {
  ::mlir::MLIRContext *odsContext = getContext();
  [[maybe_unused]] ::mlir::Builder odsBuilder(odsContext);
{%- for line in code.printer %}
  {{ line }}
{%- endfor %}
}
{%- endif %}
{%- for code in attr.extra_definitions %}
{{ code }}
{%- endfor %}
