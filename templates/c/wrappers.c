/* Gives each function its prototype in C. The types are those of src/native. */

#include "kernels.h"

typedef struct {
  const void *data;
  int64_t *shape;
  const int64_t *strides;
  uint64_t rank, element_bytes;
} rlinalg_operand;

typedef struct {
  void (*entry)(void);
  const char *name;
  uint32_t cpu_level;
  const char *const (*faults)[2];
  uint64_t arguments, results;
} rlinalg_function;

int {{ call }}(const rlinalg_function *function, rlinalg_operand *operands, void *const *destinations);

static const char *const rlinalg_faults[][2] = {
{%- for (place, message) in faults %}
  { {{ place }}, {{ message }} },
{%- endfor %}
};

{# C has no empty arrays, so each list ends in a spare zero. #}
{%- for function in functions %}
void {{ function.entry() }}(void);

{{ function.prototype() }} {
  static const rlinalg_function function = {
    {{ function.entry() }}, "{{ function.name }}", {{ cpu_level }}, rlinalg_faults,
    {{ function.arguments.len() }}, {{ function.results.len() }}
  };
  rlinalg_operand arguments_then_results[] = {
  {%- for operand in function.arguments.iter().chain(function.results.iter()) %}
    {
      {{ operand.data }},
      (int64_t[]){ {% for size in operand.shape %}{{ size }}, {% endfor %}0 },
      {% if let Some(strides) = operand.strides -%}
      (int64_t[]){ {% for stride in strides %}{{ stride }}, {% endfor %}0 }
      {%- else %}0{% endif %},
      {{ operand.shape.len() }},
      {{ operand.element_bytes }}
    },
  {%- endfor %}
    { 0 }
  };
  void *const destinations[] = {
    {% for result in function.results %}{% if result.is_allocated %}0{% else %}{{ result.name }}{% endif %}, {% endfor %}0
  };
  {%- for result in function.results if result.is_allocated %}
  if ({{ result.name }}) *{{ result.name }} = 0;
  {%- endfor %}
  int status = {{ call }}(&function, arguments_then_results, destinations);
  if (status != RLINALG_OK) return status;
  {%- for result in function.results %}{% if result.is_allocated %}
  {
    rlinalg_operand *result = &arguments_then_results[function.arguments + {{ loop.index0 }}];
    if ({{ result.name }}) *{{ result.name }} = (void *)result->data;
    else rlinalg_free((void *)result->data);
    for (uint64_t axis = 0; {{ result.name }}_shape && axis < result->rank; ++axis)
      {{ result.name }}_shape[axis] = result->shape[axis];
  }
  {%- endif %}{% endfor %}
  return RLINALG_OK;
}
{% endfor %}
