/* Builds the steps of a SAMEBITS_CHAIN, which the core runs in one pass. */
#ifndef OX_CHAINS_H
#define OX_CHAINS_H

#include "onnx/operator.h"

enum { OX_CHAIN_STEPS = 24, OX_CHAIN_INPUTS = SAMEBITS_MAX_INPUTS - 1 };

/* Only the counts need to start at 0. */
typedef struct {
  ox_tensor inputs[OX_CHAIN_INPUTS];
  size_t input_count;
  float steps[OX_CHAIN_STEPS][6]; /* op, x, y and three parameters: see SAMEBITS_CHAIN */
  size_t step_count;
} ox_chain;

/* Each returns an operand: an input's place, or ~i for step i's result. There has to be room. */
int ox_add_input(ox_chain *self, ox_tensor x);
int ox_add_unary(ox_chain *self, int op, int x);
int ox_add_binary(ox_chain *self, int op, int x, int y);
int ox_add_parametric(ox_chain *self, int op, int x, float alpha, float beta, float gamma);
int ox_add_by_real(ox_run *run, ox_chain *self, int op, int x, float y);

/* `out` is allocated if it is absent. */
ox_tensor ox_run_chain(ox_run *run, ox_chain *self, ox_tensor out);

#endif
