/* Every tuning constant of the CPU runtime. None can change a result, only its speed and scratch.
 * cpu/kernels.h describes the tiles, and cpu/job.h slices and workers. */
#ifndef SB_TUNING_H
#define SB_TUNING_H

#include "core/sizes.h"

/* ---- One core's caches: the first level for data, and then the second. The limits bound scratch
 * whatever a hypervisor reports. */
#define SB_USUAL_L1 (32 * SB_KIB)
#define SB_LEAST_L1 (16 * SB_KIB)
#define SB_MOST_L1 (128 * SB_KIB)
#define SB_USUAL_CACHE (512 * SB_KIB) /* where the CPU does not say; suits any current core */
#define SB_LEAST_CACHE (256 * SB_KIB)
#define SB_MOST_CACHE (2048 * SB_KIB)
#define SB_SHARED_CACHE_BYTES (16384 * SB_KIB) /* what one call may expect of a third level */

/* ---- How much of the second level each block may fill. */
#define SB_X_BLOCK_BYTES(cache) ((cache)*2 / 5) /* matmul: rows of x, while weights stream past */
#define SB_W_BLOCK_BYTES(cache) ((cache) / 8)   /* matmul: weights, while rows of x stream past */
#define SB_W_COPY_BYTES(cache) ((cache) / 2)    /* matmul: the fewest useful strips, if copied */
#define SB_DIRECT_BYTES(cache) ((cache) / 3)    /* direct tiles' weights; or an x that stays */
#define SB_PATCH_BYTES(cache) ((cache) / 2)     /* a patch's partial sums, and a pass of its rows */
#define SB_CHAINS_BYTES(cache) ((cache) / 3)    /* chains that wait for the next few terms */
#define SB_UNFETCHED_BYTES(cache) ((cache)*2)   /* a larger x or out repays prefetching */
#define SB_CONV_W_BYTES(cache) ((cache) / 3)    /* a convolution's weights */
#define SB_BOX_BYTES(cache) ((cache) / 3)       /* the input of a box of its outputs */
#define SB_DEPTHWISE_BYTES(cache) ((cache) / 6) /* the same in a depthwise layer */
#define SB_IN_PLACE_BYTES(cache) ((cache) / 2)  /* a 1x1 layer's input, if it is not copied */
#define SB_INTEGER_A_BYTES(cache) ((cache) / 2) /* the 8-bit matmul: rows of a, read once each */
#define SB_INTEGER_B_BYTES(cache) ((cache) / 4) /* its panels, read for each band of rows */

/* ---- What should stay in the first-level cache. */
#define SB_PASS_BYTES(l1) ((l1) / 2)          /* a strip's weights for one pass */
#define SB_DOT_PIECE_BYTES(l1) ((l1)*7 / 8)   /* a dot tile's operands, where k is cut */
#define SB_DIRECT_ROWS_BYTES(l1) ((l1)*3 / 4) /* a direct tile's rows of x */
#define SB_WHOLE_K_BYTES(l1) ((l1) / 2)       /* a panel of rows, if tiles are to run all of k */
#define SB_PAIRED_W_BYTES(l1) (l1)            /* weights: paired tiles outrun the second level */
#define SB_PASS_INPUT_BYTES (128 * SB_KIB)    /* a box's input for one pass: few enough pages */
#define SB_STENCIL_INPUT_BYTES (16 * SB_KIB)  /* a stencil's input, which it reads many times */
#define SB_EPILOGUE_BYTES (12 * SB_KIB) /* outputs between an epilogue's steps, and a residual */
#define SB_WIDENED_BYTES (16 * SB_KIB)  /* 16-bit weights, once widened for dot tiles */
#define SB_WIDENED_TERMS 64             /* of each row of them, on their way to a panel */
#define SB_GATHERED_ELEMENTS 256        /* of a strided row, on their way through a conversion */

/* ---- Ops along rows. A group is the rows that go through a recipe's passes together. */
#define SB_ROW_GROUP_BYTES (16 * SB_KIB) /* of dense rows, for the first-level cache */
#define SB_LEAST_GROUP_ROWS 4       /* or blocks of one row: so many sums hide an add's latency */
#define SB_ACROSS_STREAMS 16        /* terms of a wide group read at once; prefetchers follow */
#define SB_MOST_ACROSS_TERMS 256    /* the same in a narrow group */
#define SB_LEAST_ACROSS_ELEMENTS 96 /* fewer do not repay a group's setup, and are gathered */
#define SB_LEAST_TRANSPOSED 4       /* a narrower plane is gathered a float at a time */
#define SB_LEAST_SHARED_BLOCKS 8    /* from here on, threads share a row rather than idle */
#define SB_PARTIAL_RESULTS 2048     /* of long rows' blocks, kept until they are joined in order */
#define SB_MOST_INSERTED 32         /* sorts and top-k up to this size are by insertion */
#define SB_LEAST_CANDIDATES 1024    /* a larger top-k collects so many, or k, between sorts */
#define SB_SORT_CYCLES 12           /* for each element of a sort */

/* ---- Chains of elementwise steps. */
#define SB_CHAIN_BLOCK 1024   /* elements of each value: several fit the first-level cache */
#define SB_TRANSPOSED_ROWS 32 /* of such a block, where an input is transposed */
#define SB_TINY_PATCH 64      /* elements: with fewer, a walk's visits cost more than the work */
#define SB_SHORT_ROW 8        /* rows below this length are copied into one */

/* ---- Scratch. The last three hold a convolution's worker under 4 MiB. */
#define SB_STACK_SCRATCH_BYTES (8 * SB_KIB)    /* calls that need no more use the stack */
#define SB_KEPT_SCRATCH_BYTES (16384 * SB_KIB) /* the most kept between calls, for each thread */
#define SB_MOST_X_COPY_BYTES (6144 * SB_KIB)   /* rows of x; each block fetches w afresh */
#define SB_MOST_COPIES_BYTES (13312 * SB_KIB)  /* those and a block of w, where each copies w */
#define SB_MOST_WIDENED_BYTES (4096 * SB_KIB)  /* a block of packed 16-bit weights */
#define SB_MOST_CHAINS_BYTES (6144 * SB_KIB)   /* chains that wait for the next span */
#define SB_MOST_INPUT_BYTES (2048 * SB_KIB)    /* a box's input */
#define SB_MOST_PANEL_BYTES (1024 * SB_KIB)    /* a strip of weights; 1.5 times that at an edge */
#define SB_MOST_BOX_PIXELS 1024                /* a box's results */

/* ---- Resizing, grid sampling, recurrent cells and Fourier transforms. */
#define SB_RESIZED_BOX_BYTES(cache) ((cache) / 3) /* a box's tables and partial results */
#define SB_RESIZED_ROW_WEIGHT 16 /* a box is this many times as long as it is high */
#define SB_GRID_CORNERS 1024     /* of all the points that are located at a time */
#define SB_GATHERED_UNITS 128    /* of a recurrent cell at a time, to fit the stack */
#define SB_MOST_LANED_POINTS 256 /* longer transforms fill vectors alone, and stay in the cache */
#define SB_KEPT_TABLE_BYTES (8192 * SB_KIB) /* a longer transform makes its tables on each call */

/* ---- Threads. */
#define SB_SPIN_NANOSECONDS 200000U /* before a worker sleeps: outlasts a gap between layers */
#define SB_POLLS_PER_YIELD 256      /* a yield gives an oversubscribed CPU to a thread with work */
#define SB_LEAST_TASK_CYCLES 40000  /* several times the cost of waking a worker and its caches */
#define SB_MOST_SLICES_EACH 64      /* a late worker delays the call by about one slice */
#define SB_COSTLY_SLICES_EACH 2     /* the same where each slice packs both operands */
#define SB_LEAST_SLICES_EACH 5      /* with fewer, the last round leaves too many workers idle */
#define SB_ROW_CUTS_TRIED 24        /* ways of cutting the rows that a plan compares */
#define SB_ROW_CUT_STEP 5           /* each shrinks the last one's blocks by one part in this */
#define SB_LIGHT_COLUMN_UNIT 1024   /* elementwise work streams well in pieces this long */

/* ---- Thresholds between two ways of doing the same thing. */
#define SB_TINY_PRODUCT 2048       /* multiply-adds: planning costs more than it could save */
#define SB_NARROW_PAIRED_K 40      /* up to it, partial sums in memory cost more than the loads */
#define SB_PAIRED_K_PER_ROW 24     /* up to it, paired tiles save more than their loads cost */
#define SB_WANTED_ROWS 64          /* of x, to share each fetch of the weights from memory */
#define SB_MANY_ROWS ((size_t)192) /* repay a copy of the weights even if it outgrows the cache */
#define SB_ROWS_FOR_A_FETCH 256    /* of x, repay fetching packed weights for each block */
#define SB_DIRECT_ROWS 512         /* the same for direct tiles: more would outgrow the TLB */
#define SB_ROWS_FOR_A_COPY 1024    /* the same where each block copies the weights */
#define SB_SWAPPING_RATIO 4        /* of both m and k to n, from which dot tiles swap x and w */
#define SB_SWAPPED_ROWS 128        /* of x at a time, whose outputs wait in the first-level cache */
#define SB_SPREAD_AHEAD_ROWS 8     /* of [k, n] weights: how far ahead their copy prefetches */
#define SB_MOST_SWEPT_ROWS 64      /* each is on a page of its own, and the TLB holds few more */
#define SB_STREAMED_TILES 4        /* of rows: for so few, [k, n] weights are read as they lie */
#define SB_FETCHING_TILES 4     /* of rows: fewer direct ones prefetch little of the next weights */
#define SB_TILES_FOR_A_PIECE 12 /* of rows: with fewer, dot tiles do better to stream w whole */
#define SB_SWEEP_BYTES (32 * SB_KIB) /* more rows are taken, if so few would be less than this */
#define SB_SWEPT_ROWS_EACH 4         /* of those weights at once, for each row of x */
#define SB_PATCH_STRIPS 4            /* as many share each fetch of rows from a shared cache */
#define SB_LEAST_PANEL 8             /* narrower panels count as this, to keep passes long */
#define SB_LEAST_PANEL_ROWS 4        /* fewer rows of weights would be mostly padding */
#define SB_LONE_ROW_STREAMS 4        /* rows of w read at once for one row of x: memory's best */
#define SB_LONE_ROW_LEAST_K 128      /* below it, the widest tile's smaller overhead wins */
#define SB_STREAM_LINES 16           /* how far ahead those rows are prefetched */
#define SB_PAIRED_TILES_AHEAD 2      /* likewise for the rows of paired tiles */
#define SB_GROUPS_AHEAD 4        /* likewise for groups of 8-bit weights, while they are packed */
#define SB_PACKED_COLUMNS 192    /* of those at once, so that the pieces of their rows are long */
#define SB_MOST_PREFETCH_LINES 2 /* per loop turn; beyond it hardware does better alone */
#define SB_WANTED_BOX_PIXELS 64  /* worth outgrowing the cache: each box reads all of w */
#define SB_LEAST_NORMALISED_PIXELS 32 /* repay each channel's square root and division */
#define SB_TRANSPOSED_SHARE 4         /* a transpose pays if it fills more than one part in this */
#define SB_CROWDING_LINES 4           /* planes a multiple of this apart crowd a few cache sets */
#define SB_LEAST_PADDED_LINES 2       /* shorter staged channels are not padded to whole lines */

/* ---- A matmul whose x has subnormals. */
#define SB_LEAST_RESCALED 128 /* of m, n and k: enough to repay the look, and the copies */
#define SB_PROBED_ROWS 4
#define SB_TERMS_FOR_A_SUBNORMAL 1000 /* if they are rarer, they cost less than the copies */
#define SB_MOST_RESCALED_W_BYTES (32768 * SB_KIB)

/* ---- Attention. cpu/attention/plan.h describes its blocks. */
#define SB_LEAST_QUERIES_ACROSS 25 /* fewer neither fill their vectors nor repay a copy of v */
#define SB_QUERY_UNIT 8            /* blocks of queries come in this size, or a paired tile's */
#define SB_MOST_QUERIES 96         /* enough to repay each block's reading of k and v */
#define SB_KEYS_PER_QUERY 8        /* at least, in a causal block: half a square of it is wasted */
#define SB_KEY_UNIT 16             /* a piece of keys fills whole vectors and tiles */
#define SB_LEAST_SPAN_TURNS 8      /* shorter passes spend their time on the carried sums */
#define SB_LEAST_KEYS_TO_SKIP 64   /* in a block, before faint keys are looked for */

#define SB_MOST_KEYS_TWICE(keys) ((keys) / 4 * 3)            /* summed, to skip the faint ones */
#define SB_MOST_SCORES_BYTES (SB_KEPT_SCRATCH_BYTES * 3 / 4) /* of a block */
#define SB_SCORE_PIECE_BYTES(l1) ((l1) / 4)                  /* on their way from the tiles */
#define SB_SPAN_OF_KEYS_BYTES(cache) ((cache)*3 / 8)         /* its weights and its rows of v */
#define SB_MOST_COPIED_SPAN_BYTES (288 * SB_KIB)             /* more would add only scratch */

/* ---- The cost model, for a core that issues two vector FMAs and two loads a cycle. It counts in
 * integer ticks, because the caller's floating-point state may trap or round another way, and a
 * scratch query must agree with the call. */
#define SB_CYCLE ((uint64_t)32)      /* ticks */
#define SB_ISSUE_SLOT (SB_CYCLE / 2) /* one FMA or one load */
#define SB_COPIES_PER_CYCLE 8        /* floats, at the 32 bytes a cycle of a shared cache */
#define SB_GATHER_CYCLES 2           /* to copy a float on its own */
#define SB_TRANSPOSE_CYCLES 6        /* for a vector: shuffles, and three trips to the cache */
#define SB_FIRST_TOUCH_CYCLES 3      /* to load a vector that no prefetcher foresaw */
#define SB_STAGED_ROW_CYCLES 4       /* to start a row of a copy */
#define SB_STAGED_SEGMENT_CYCLES 60  /* to work out which part of x a copy takes */
#define SB_POOLING_STEP_CYCLES 8     /* from one step of a window to the next */
#define SB_TABLE_CYCLES 6            /* for a term's entries in the offset tables */
#define SB_MOST_STRIDE_COST 4        /* a strided copy costs `stride` plain ones, up to this */
#define SB_FMAS_IN_FLIGHT 8          /* two units, four cycles deep: the least for a loop turn */
#define SB_FUNCTION_FMAS 24          /* exp and its kin */
#define SB_ROW_PASSES 3              /* over the row, in a softmax or a norm */
#define SB_EMULATED_FMA_SLOTS 12     /* issue slots for an FMA where the ISA has none */
#define SB_TILE_SLOTS 60             /* to set up a tile and call it */
#define SB_DOT_TAIL_SLOTS 3          /* to gather one float of a dot tile's tail */
#define SB_DOT_FINISH_SLOTS 4        /* to zero, sum up and store a dot tile's accumulator */
#define SB_BROADCAST_FINISH_SLOTS 24 /* the same in a broadcast tile */
#define SB_PAIRED_FINISH_SLOTS 5     /* in a paired tile */
#define SB_STENCIL_FINISH_SLOTS 12   /* in a stencil */
#define SB_DEPTHWISE_FINISH_SLOTS 6  /* in a depthwise stencil */
#define SB_FLOATS_PER_SPLIT_LOAD 6   /* an unaligned load takes a slot more for each so many */
#define SB_GROUPED_DOT_LOSS 40       /* interleaved dot tiles lose one part in this to the cache */
#define SB_PASS_LOSS 8               /* a matmul's passes, to their calls and saved sums */
#define SB_PIECES_LOSS 6             /* dot tiles, where x comes a piece at a time */
#define SB_LONG_ROWS_LOSS 4          /* direct tiles whose rows leave the first level */
#define SB_PIXEL_VECTORS_LOSS 8      /* vectors of pixels, which seldom start on a cache line */
#define SB_LOAD_PERCENT 110          /* of an FMA's slot, where loads set the pace */
#define SB_WIDE_LOAD_PERCENT 160     /* some cores load little over one 512-bit vector a cycle */
#define SB_FINE_UNIT_PERCENT 115     /* the time of work that is cut finer than whole tiles */
#define SB_MOST_SAMPLED 1024         /* rows or columns priced: beyond it, edges do not matter */

#endif
