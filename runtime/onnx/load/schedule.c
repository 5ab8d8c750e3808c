#include "onnx/load/loader.h"

enum { UNSEEN = 0, DONE = -1 }; /* or else 1 + the next input to visit */

static void insert_after(ox_graph *graph, ox_node *before, ox_node *node) {
  ox_node **link = before ? &before->next : &graph->first;
  node->previous = before;
  node->next = *link;
  *link = node;
  if (node->next) {
    node->next->previous = node;
  }
}

void ox_remove_node(ox_graph *graph, ox_node *node) {
  *(node->previous ? &node->previous->next : &graph->first) = node->next;
  if (node->next) {
    node->next->previous = node->previous;
  }
}

static void check_defined(ox_loader *loader, const ox_graph *graph, const ox_value *value) {
  OX_REQUIRE(loader->run, !value || value->graph != graph || value->defined,
             "'%.200s' is an output of a function that does not define it", value->name);
}

/* Depth first, so a file that is sorted keeps its order. `previous` serves as the stack. */
void ox_sort_nodes(ox_loader *loader, ox_graph *graph) {
  size_t count = 0;
  for (const ox_node *node = graph->first; node; node = node->next) {
    count++;
  }
  ox_node **nodes = ox_own(loader, count, sizeof(ox_node *));
  for (size_t i = count; graph->first; graph->first = graph->first->next) {
    nodes[--i] = graph->first;
  }
  ox_node *last = NULL;
  for (size_t i = 0; i < count; i++) {
    for (ox_node *node = nodes[i]; node && node->visit != DONE;) {
      node->visit += node->visit == UNSEEN;
      if ((size_t)node->visit > node->use_count) {
        ox_node *waiting = node->previous;
        node->visit = DONE;
        insert_after(graph, last, node);
        last = node;
        node = waiting;
        continue;
      }
      const ox_value *input = node->inputs[node->visit++ - 1];
      check_defined(loader, graph, input);
      ox_node *producer = input && input->graph == graph ? input->producer : NULL;
      if (producer && producer->visit != DONE) {
        OX_REQUIRE(loader->run, producer->visit == UNSEEN, "the graph has a cycle through '%.200s'",
                   input->name);
        producer->previous = node;
        node = producer;
      }
    }
  }
  for (size_t i = 0; i < graph->output_count; i++) {
    check_defined(loader, graph, graph->outputs[i]);
  }
}

/* The producer of an input that only this node reads, if the two may fuse. */
static ox_node *fusible_producer(const ox_graph *graph, const ox_value *input) {
  const bool private = input && !input->constant && input->graph == graph && input->readers == 1;
  return private && input->producer && input->producer->output_count == 1 ? input->producer : NULL;
}

/* One that can take on more work, and of those the latest. */
static int preference(const ox_node *producer) {
  return !producer ? -1
                   : producer->visit +
                         (producer->op->row_by_row || producer->op->prepare ? OX_MAX_NODES : 0);
}

/* From the end, moves one such producer down to just before its reader. */
static void gather_neighbours(ox_graph *graph) {
  ox_node *node = graph->first;
  for (int place = 0; node; node = node->next) {
    node->visit = place++;
    if (!node->next) {
      break;
    }
  }
  for (; node; node = node->previous) {
    ox_node *chosen = NULL;
    for (size_t i = 0; node->op->follows && i < node->input_count; i++) {
      ox_node *producer = fusible_producer(graph, node->inputs[i]);
      chosen = preference(producer) > preference(chosen) ? producer : chosen;
    }
    if (chosen) {
      ox_remove_node(graph, chosen);
      insert_after(graph, node->previous, chosen);
    }
  }
}

static void read_by(const ox_graph *graph, const ox_node *node, ox_value **values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (values[i] && values[i]->graph == graph && !values[i]->constant) {
      values[i]->last_reader = node;
    }
  }
}

void ox_schedule(ox_graph *graph, bool optimized) {
  if (optimized) {
    gather_neighbours(graph);
  }
  for (const ox_node *node = graph->first; node; node = node->next) {
    read_by(graph, node, node->inputs, node->use_count);
    read_by(graph, node, node->outputs, node->output_count);
  }
  read_by(graph, NULL, graph->outputs, graph->output_count);
}
