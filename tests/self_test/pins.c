/* What must stay the same from one machine, and one release, to the next. */
#include "support/samples.h"
#include "test_inputs.h"

static void assert_hash(uint64_t actual, uint64_t expected, const char *what) {
  cr_assert(actual == expected, "%s: the hash is %016llx, not %016llx", what,
            (unsigned long long)actual, (unsigned long long)expected);
}

Test(pins, the_library_reports_the_order_in_the_spec) {
  cr_assert(strcmp(samebits_order(), SPEC_NAME) == 0,
            "the library has %s, but gen/reduction.toml has %s: run make regen", samebits_order(),
            SPEC_NAME);
}

Test(pins, the_library_reports_the_version_in_the_header) {
  cr_assert(strcmp(samebits_version(), SAMEBITS_VERSION) == 0, "it reports %s", samebits_version());
}

Test(pins, the_hash_is_fnv_1a_of_little_endian_bytes) {
  assert_hash(samebits_hash(NULL, 0), 0xcbf29ce484222325u, "nothing");
  assert_hash(samebits_hash((float[]){float_of(0x626f6f66)}, 1), 0xdd120e790c2512afu, "\"foob\"");
}

Test(pins, the_self_test_passes_with_one_hash_on_every_isa_and_thread_count) {
  uint64_t first = 0, hash = 0;
  samebits_context *threaded = new_context(NULL, 3);
  assert_ok(samebits_self_test(threaded, &first));
  samebits_context_free(threaded);
  FOR_EACH_ISA(context) {
    assert_ok(samebits_self_test(context, &hash));
    assert_hash(hash, first, samebits_context_isa(context));
  }
  assert_ok(samebits_self_test(NULL, NULL));
}

Test(pins, the_self_test_has_its_published_hash) {
  require_default_order();
  uint64_t hash = 0;
  assert_ok(samebits_self_test(NULL, &hash));
  assert_hash(hash, 0xb1a3cdbcb398b8a8u, "the self-test");
}

static void check_pin(problem *p, data_kind kind, uint64_t pin) {
  rng rng = {100};
  randomise_as(p, &rng, kind);
  assert_hash(samebits_hash(p->expected, count_written(p->expected, p->out.count)), pin, p->name);
  check_and_free(p);
}

/* The pins are the evaluator's results, which the library must then match. */
Test(pins, seeded_results_have_their_pinned_hashes) {
  require_default_order();
  const uint64_t pins[DATA_KINDS][2] = {
      {0xd7e30f57037cf8c2u, 0x43f2f76cda237674u}, {0x75a243383a6387b2u, 0x966a33630e5113abu},
      {0x809144d44f7b1fbdu, 0xc17e6448a3f1c197u}, {0xdc0ae8bea95efe33u, 0xda57836ae41ee3c0u},
      {0x20163944888cf17fu, 0x0b407313b09025e6u}, {0x21c1025df415280fu, 0x72ebc096dac1951au},
      {0xc88824fa4ad71b1du, 0xd8da08cb4e973690u},
  };
  for (int kind = 0; kind < DATA_KINDS; kind++) {
    samebits_matmul_desc matmul = {.m = 19, .n = 53, .k = 27};
    check_pin(new_matmul(matmul, ON_HEAP), (data_kind)kind, pins[kind][0]);
    check_pin(new_conv(square_conv(6, 10, 2, 13, 3, 2, 1), ON_HEAP), (data_kind)kind,
              pins[kind][1]);
  }
}
