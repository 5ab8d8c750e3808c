/* Prices the forms that can serve a convolution, each with the boxes that suit it. */
#ifndef SB_CONV_CHOICE_H
#define SB_CONV_CHOICE_H

#include "cpu/conv/plan.h"

/* One way to run the call. */
typedef struct {
  sb_form form;
  sb_boxing boxing;
  sb_work work;
} sb_conv_choice;

/* Both read only the plan's isa, conv and w_in_panels. */
sb_conv_choice sb_consider_form(const samebits_context *context, const sb_conv_plan *plan,
                                sb_form form);
sb_conv_choice sb_choose_form(const samebits_context *context, const sb_conv_plan *plan);

#endif
