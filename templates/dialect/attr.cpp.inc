
// {{ attr.class }}
{%- if !attr.parameters.is_empty() %}

struct {{ attr.storage() }} : ::mlir::AttributeStorage {
  using KeyTy = std::tuple<{% for parameter in attr.parameters %}{{ parameter.cpp_type }}{% if !loop.last %}, {% endif %}{% endfor %}>;

  explicit {{ attr.storage_class }}(KeyTy &&odsKey)
{%- for parameter in attr.parameters %}
      {% if loop.first %}:{% else %},{% endif %} {{ parameter.name }}(std::move(std::get<{{ loop.index0 }}>(odsKey)))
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

  static {{ attr.storage_class }} *construct(::mlir::AttributeStorageAllocator &odsAllocator, KeyTy &&odsKey) {
{%- for parameter in attr.parameters %}
    {{ parameter.allocate_key(*loop.index0) }}
{%- endfor %}
    return new (odsAllocator.allocate<{{ attr.storage_class }}>()) {{ attr.storage_class }}(std::move(odsKey));
  }
{% for parameter in attr.parameters %}
  {{ parameter.cpp_type }} {{ parameter.name }};
{%- endfor %}
};
{%- endif %}
{%- if attr.has_verifier %}

::llvm::LogicalResult {{ attr.class }}::verifyInvariants({{ attr.verifier_signature() }}) {
  return verify(emitError{% for parameter in attr.parameters %}, {{ parameter.name }}{% endfor %});
}
{%- endif %}
{%- for builder in attr.builders %}
{%- if let Some(body) = builder.body %}

{{ builder.returns }} {{ attr.class }}::{{ builder.name }}({{ builder.definition() }}) {
  {{ body }}
}
{%- endif %}
{%- endfor %}

{{ attr.value_type_class() }} {{ attr.class }}::getType() const { return {{ attr.value_type }}; }
{%- for parameter in attr.accessors() %}

{{ parameter.accessor_type }} {{ attr.class }}::{{ parameter.getter() }}() const { return {{ parameter.stored() }}; }
{%- endfor %}
{%- if let Some(Syntax { generated: Some(code), .. }) = attr.syntax %}

::mlir::Attribute {{ attr.class }}::parse(::mlir::AsmParser &odsParser, [[maybe_unused]] ::mlir::Type odsType) {
  ::llvm::SMLoc odsStart = odsParser.getNameLoc();
  ::mlir::MLIRContext *odsContext = odsParser.getContext();
  [[maybe_unused]] ::mlir::Builder odsBuilder(odsContext);
{%- for parameter in attr.parameters %}
  ::mlir::FailureOr<{{ parameter.parsed_type }}> {{ parameter.parsed() }};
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
{%- for parameter in attr.parameters %}
{%- if let Some(default) = parameter.default %}
  if (::mlir::failed({{ parameter.parsed() }}))
    {{ parameter.parsed() }} = {{ parameter.parsed_type }}({{ default }});
{%- else if parameter.is_self_type %}
  if (::mlir::failed({{ parameter.parsed() }})) {
    odsParser.emitError(odsStart) << "expected ':' and a type after this attribute";
    return {};
  }
{%- endif %}
{%- endfor %}
  return Base::getChecked([&] { return odsParser.emitError(odsStart); }, odsContext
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
