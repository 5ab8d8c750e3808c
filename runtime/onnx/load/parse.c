/* Reads graphs and their nodes, and resolves names. A call of a local function is replaced by the
 * function's nodes. The field numbers are those of onnx.proto. */
#include <string.h>

#include "onnx/load/loader.h"

enum { MODEL_GRAPH = 7, MODEL_IMPORT = 8, MODEL_FUNCTION = 25 };
enum { IMPORT_DOMAIN = 1, IMPORT_VERSION = 2 };
enum { GRAPH_NODE = 1, GRAPH_WEIGHT = 5, GRAPH_INPUT = 11, GRAPH_OUTPUT = 12, GRAPH_SPARSE = 15 };
enum { NODE_INPUT = 1, NODE_OUTPUT = 2, NODE_NAME = 3, NODE_TYPE = 4, NODE_ATTRIBUTE = 5 };
enum { NODE_DOMAIN = 7, NODE_OVERLOAD = 8 };
enum { FUNCTION_NAME = 1, FUNCTION_INPUT = 4, FUNCTION_OUTPUT = 5, FUNCTION_NODE = 7 };
enum { FUNCTION_IMPORT = 9, FUNCTION_DOMAIN = 10, FUNCTION_DEFAULT = 11, FUNCTION_OVERLOAD = 13 };
enum { ATTRIBUTE_NAME = 1, ATTRIBUTE_GRAPH = 6, ATTRIBUTE_REFERENCE = 21 };
enum { INFO_NAME = 1, TENSOR_NAME = 8 };

enum { NEWEST_OPSET = 29, FUNCTIONS = 0 /* the scope of their names */ };

/* Where names are looked up: a graph, or one call of a function. */
typedef struct scope {
  size_t names, imports; /* for ox_symbol() */
  const struct scope *outer;
  ox_graph *graph; /* which gets its nodes */
  size_t depth;
  /* Inside a function: it, the node that calls it, and that node's scope. */
  ox_span function, call;
  const struct scope *caller;
} scope;

static ox_graph *parse_graph(ox_loader *loader, scope inner, ox_span message, ox_node *owner);
static void parse_nodes(ox_loader *loader, const scope *within, ox_span message, unsigned field);

static const char *get_domain(ox_loader *loader, ox_span message, unsigned field) {
  const char *domain = ox_get_text(loader, message, field);
  return strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

static const char *join(ox_loader *loader, const char *first, const char *second) {
  if (!*first || !*second) {
    return *first ? first : second;
  }
  const size_t length = strlen(first);
  char *joined = ox_own(loader, length + strlen(second) + 2, 1);
  memcpy(joined, first, length + 1);
  joined[length] = '.';
  memcpy(joined + length + 1, second, strlen(second) + 1);
  return joined;
}

static size_t parse_imports(ox_loader *loader, ox_span message, unsigned field) {
  const size_t imports = ++loader->scopes;
  OX_EACH(loader, import, message, field) {
    int *version = ox_own(loader, 1, sizeof *version);
    *version = (int)ox_clamp((int64_t)ox_get(loader, import.span, IMPORT_VERSION).value, 0, 9999);
    *ox_symbol(loader, imports, get_domain(loader, import.span, IMPORT_DOMAIN), true) = version;
  }
  return imports;
}

static ox_value *declare(ox_loader *loader, const scope *within, const char *name) {
  if (!*name) {
    return ox_new_value(loader, within->graph, name);
  }
  void **meaning = ox_symbol(loader, within->names, name, true);
  return *meaning ? *meaning : (*meaning = ox_new_value(loader, within->graph, name));
}

static ox_value *define(ox_loader *loader, const scope *within, const char *name) {
  ox_value *value = declare(loader, within, name);
  OX_REQUIRE(loader->run, !value->defined && value->graph == within->graph,
             "'%.200s' is defined twice", name);
  value->defined = true;
  return value;
}

/* A node depends on what its graphs read from outside, as it does on its inputs. */
static void capture(ox_loader *loader, ox_node *node, ox_value *value) {
  if (value->captor != node) {
    value->captor = node;
    const size_t captured = node->use_count - node->input_count;
    if ((captured & (captured - 1)) == 0) { /* its room doubles */
      ox_value **inputs = ox_own(loader, node->use_count + captured + 1, sizeof(ox_value *));
      node->inputs = memcpy(inputs, node->inputs, node->use_count * sizeof(ox_value *));
    }
    node->inputs[node->use_count++] = value;
  }
}

/* NULL for an absent input. */
static ox_value *look_up(ox_loader *loader, const scope *within, const char *name) {
  for (const scope *s = within; s && *name; s = s->outer) {
    void **meaning = ox_symbol(loader, s->names, name, false);
    if (meaning) {
      return *meaning;
    }
  }
  OX_REQUIRE(loader->run, !*name, "'%.200s' is used, but nothing defines it", name);
  return NULL;
}

static ox_value *use(ox_loader *loader, const scope *within, const char *name) {
  ox_value *value = look_up(loader, within, name);
  if (value) {
    value->readers++;
    for (const ox_graph *graph = within->graph; graph->outer; graph = graph->outer) {
      if (graph->outer == value->graph) {
        capture(loader, graph->owner, value);
      }
    }
  }
  return value;
}

static bool find_attribute(ox_loader *loader, ox_span in, unsigned field, const char *name,
                           ox_span *found) {
  OX_EACH(loader, attribute, in, field) {
    if (strcmp(ox_get_text(loader, attribute.span, ATTRIBUTE_NAME), name) == 0) {
      *found = attribute.span;
      return true;
    }
  }
  return false;
}

/* Follows a reference to a function's attribute. Returns the scope that has it, or NULL. */
static const scope *resolve(ox_loader *loader, const scope *within, ox_span *attribute) {
  const char *name = ox_get_text(loader, *attribute, ATTRIBUTE_REFERENCE);
  if (!*name) {
    return within;
  }
  OX_REQUIRE(loader->run, within->caller, "an attribute refers to '%.200s' outside a function",
             name);
  const scope *given = find_attribute(loader, within->call, NODE_ATTRIBUTE, name, attribute)
                           ? resolve(loader, within->caller, attribute)
                           : NULL;
  return !given && find_attribute(loader, within->function, FUNCTION_DEFAULT, name, attribute)
             ? within
             : given;
}

static void parse_attributes(ox_loader *loader, const scope *within, ox_span message,
                             ox_node *node) {
  const size_t room = ox_count_fields(loader, message, NODE_ATTRIBUTE);
  node->attributes = ox_own(loader, room, sizeof *node->attributes);
  OX_EACH(loader, field, message, NODE_ATTRIBUTE) {
    const char *name = ox_get_text(loader, field.span, ATTRIBUTE_NAME);
    const scope *source = resolve(loader, within, &field.span);
    if (!source || node->attribute_count == room) {
      continue;
    }
    const ox_field graph = ox_get(loader, field.span, ATTRIBUTE_GRAPH);
    ox_attribute *attribute = &node->attributes[node->attribute_count];
    if (ox_find_word(node->op->attributes, name) < 0) {
      ox_refuse(loader, name, "%s, opset %d, with attribute %.100s: node %zu '%.100s'",
                node->op->name, node->opset, name, node->index, node->name);
      continue;
    }
    if (graph.number) {
      scope inner = *source;
      inner.outer = source;
      inner.graph = within->graph;
      inner.depth = within->depth + 1;
      *attribute = (ox_attribute){name, OX_GRAPH, 1, parse_graph(loader, inner, graph.span, node)};
    } else {
      *attribute = ox_parse_attribute(loader, field.span);
      attribute->name = name;
    }
    for (size_t i = 0; i < node->attribute_count; i++) {
      OX_REQUIRE(loader->run, strcmp(node->attributes[i].name, name) != 0,
                 "node '%.200s' has attribute %s twice", node->name, name);
    }
    node->attribute_count++;
  }
}

static void parse_constant(ox_loader *loader, const scope *within, ox_span message) {
  ox_value *value = declare(loader, within, ox_get_text(loader, message, NODE_OUTPUT));
  value->stored = ox_get(loader, message, NODE_ATTRIBUTE).span;
  OX_REQUIRE(loader->run,
             ox_count_fields(loader, message, NODE_OUTPUT) == 1 && !value->defined &&
                 value->stored.end && resolve(loader, within, &value->stored),
             "Constant '%.200s' should have a value, and one output with a name of its own",
             value->name);
  value->defined = value->constant = value->in_attribute = true;
}

static void inline_call(ox_loader *loader, const scope *within, ox_span call, ox_span function) {
  const scope inner = {.names = ++loader->scopes,
                       .imports = parse_imports(loader, function, FUNCTION_IMPORT),
                       .graph = within->graph,
                       .depth = within->depth + 1,
                       .function = function,
                       .call = call,
                       .caller = within};
  const unsigned fields[2][2] = {{FUNCTION_INPUT, NODE_INPUT}, {FUNCTION_OUTPUT, NODE_OUTPUT}};
  for (size_t side = 0; side < 2; side++) {
    ox_field actual = {.rest = call};
    OX_EACH(loader, formal, function, fields[side][0]) {
      const bool given = ox_next_field(loader, &actual, fields[side][1]);
      ox_value *value = given ? look_up(loader, within, ox_text(loader, actual.span)) : NULL;
      *ox_symbol(loader, inner.names, ox_text(loader, formal.span), true) = value;
    }
    OX_REQUIRE(loader->run, !ox_next_field(loader, &actual, fields[side][1]),
               "a call of function '%.200s' has too many inputs or outputs",
               ox_get_text(loader, function, FUNCTION_NAME));
  }
  parse_nodes(loader, &inner, function, FUNCTION_NODE);
}

static void connect(ox_loader *loader, const scope *within, ox_span message, ox_node *node) {
  const size_t inputs = ox_count_fields(loader, message, NODE_INPUT);
  const size_t outputs = ox_count_fields(loader, message, NODE_OUTPUT);
  node->inputs = ox_own(loader, inputs, sizeof(ox_value *));
  node->outputs = ox_own(loader, outputs, sizeof(ox_value *));
  ox_field field = {.rest = message};
  for (size_t i = 0; i < inputs && ox_next_field(loader, &field, NODE_INPUT); i++) {
    node->inputs[i] = use(loader, within, ox_text(loader, field.span));
    node->input_count = node->use_count = node->inputs[i] ? i + 1 : node->input_count;
  }
  field = (ox_field){.rest = message};
  while (node->output_count < outputs && ox_next_field(loader, &field, NODE_OUTPUT)) {
    ox_value *value = define(loader, within, ox_text(loader, field.span));
    value->producer = node;
    node->outputs[node->output_count++] = value;
  }
  node->next = within->graph->first; /* in reverse, until they are sorted */
  within->graph->first = node;
}

static void parse_node(ox_loader *loader, const scope *within, ox_span message) {
  OX_SUPPORT(loader->run, loader->nodes < OX_MAX_NODES,
             "the model has more than the limit of %d nodes", OX_MAX_NODES);
  const size_t index = loader->nodes++;
  const char *domain = get_domain(loader, message, NODE_DOMAIN);
  const char *type = join(loader, domain, ox_get_text(loader, message, NODE_TYPE));
  if (strcmp(type, "Constant") == 0) {
    parse_constant(loader, within, message);
    return;
  }
  const ox_operator *op = ox_find_operator(type);
  const char *key = op ? "" : join(loader, type, ox_get_text(loader, message, NODE_OVERLOAD));
  void **function = op ? NULL : ox_symbol(loader, FUNCTIONS, key, false);
  if (function) {
    inline_call(loader, within, message, *(ox_span *)*function);
    return;
  }

  void **version = ox_symbol(loader, within->imports, domain, false);
  ox_node *node = ox_own(loader, 1, sizeof *node);
  *node = (ox_node){.op = op,
                    .name = ox_get_text(loader, message, NODE_NAME),
                    .opset = version ? *(int *)*version : 0,
                    .index = index,
                    .depth = within->depth};
  connect(loader, within, message, node);
  if (!op || node->opset > NEWEST_OPSET) {
    ox_refuse(loader, type, "%.100s, opset %d: node %zu '%.100s'", type, node->opset, index,
              node->name);
    return;
  }
  OX_REQUIRE(loader->run, node->opset,
             "node '%.200s' is a %s, but no opset of its domain is "
             "imported",
             node->name, type);
  if (node->input_count > op->most_inputs) {
    ox_refuse(loader, type, "%s, opset %d, with %zu inputs: node %zu '%.100s'", type, node->opset,
              node->input_count, index, node->name);
  }
  parse_attributes(loader, within, message, node);
}

/* Files are not always sorted, so all of the outputs are declared first. */
static void parse_nodes(ox_loader *loader, const scope *within, ox_span message, unsigned field) {
  OX_SUPPORT(loader->run, within->depth <= OX_MAX_DEPTH,
             "graphs or functions are nested more than the limit of %d deep, or a function calls "
             "itself",
             OX_MAX_DEPTH);
  OX_EACH(loader, node, message, field) {
    OX_EACH(loader, output, node.span, NODE_OUTPUT) {
      declare(loader, within, ox_text(loader, output.span));
    }
  }
  OX_EACH(loader, node, message, field) { parse_node(loader, within, node.span); }
}

/* A graph's inputs or outputs. An input that is also a weight is a weight. */
static ox_value **parse_ends(ox_loader *loader, const scope *within, ox_span message,
                             unsigned field, size_t *count, samebits_onnx_port **ports) {
  const size_t room = ox_count_fields(loader, message, field);
  ox_value **values = ox_own(loader, room, sizeof(ox_value *));
  *ports = ox_own(loader, room, sizeof **ports);
  OX_EACH(loader, info, message, field) {
    const char *name = ox_get_text(loader, info.span, INFO_NAME);
    const bool is_input = field == GRAPH_INPUT;
    ox_value *value = is_input ? declare(loader, within, name) : use(loader, within, name);
    OX_REQUIRE(loader->run, value && *count < room, "an output of a graph has no name");
    if (!is_input || !value->constant) {
      (*ports)[*count] = ox_parse_port(loader, info.span, within->depth);
      values[(*count)++] = is_input ? define(loader, within, name) : value;
    }
  }
  return values;
}

static ox_graph *parse_graph(ox_loader *loader, scope inner, ox_span message, ox_node *owner) {
  ox_graph *graph = ox_own(loader, 1, sizeof *graph);
  *graph = (ox_graph){.owner = owner, .outer = inner.graph};
  inner.graph = graph;
  inner.names = ++loader->scopes;
  OX_SUPPORT(loader->run, !ox_get(loader, message, GRAPH_SPARSE).number,
             "sparse initializers are not supported");
  OX_EACH(loader, weight, message, GRAPH_WEIGHT) {
    ox_value *value = define(loader, &inner, ox_get_text(loader, weight.span, TENSOR_NAME));
    value->stored = weight.span;
    value->constant = true;
  }
  graph->inputs =
      parse_ends(loader, &inner, message, GRAPH_INPUT, &graph->input_count, &graph->input_ports);
  parse_nodes(loader, &inner, message, GRAPH_NODE);
  graph->outputs =
      parse_ends(loader, &inner, message, GRAPH_OUTPUT, &graph->output_count, &graph->output_ports);
  ox_sort_nodes(loader, graph);
  return graph;
}

void ox_parse_model(ox_loader *loader, ox_span model) {
  const ox_field graph = ox_get(loader, model, MODEL_GRAPH);
  OX_REQUIRE(loader->run, graph.span.at < graph.span.end,
             "the file has no graph: it is truncated, or is not an ONNX model");
  OX_EACH(loader, function, model, MODEL_FUNCTION) {
    const char *name = join(loader, get_domain(loader, function.span, FUNCTION_DOMAIN),
                            ox_get_text(loader, function.span, FUNCTION_NAME));
    name = join(loader, name, ox_get_text(loader, function.span, FUNCTION_OVERLOAD));
    ox_span *span = ox_own(loader, 1, sizeof *span);
    *span = function.span;
    *ox_symbol(loader, FUNCTIONS, name, true) = span;
  }
  const scope top = {.imports = parse_imports(loader, model, MODEL_IMPORT)};
  loader->model->graph = parse_graph(loader, top, graph.span, NULL);
  OX_REQUIRE(loader->run, loader->model->graph->output_count, "the model has no outputs");
}
