/* DEFLATE (RFC 1951), which numpy.savez_compressed() writes. */
#include <string.h>

#include "command.h"

enum { LONGEST_CODE = 15, END_OF_BLOCK = 256, LITERAL_CODES = 288, DISTANCE_CODES = 32 };

typedef struct {
  bytes in, out;
  uint64_t bits_read;
  size_t written;
  bool damaged; /* stays set, so that only loops need to look */
} stream;

/* A canonical Huffman code: its symbols in order of length, and how many have each length. */
typedef struct {
  unsigned counts[LONGEST_CODE + 1];
  uint16_t symbols[LITERAL_CODES];
} huffman;

static unsigned take(stream *self, unsigned count) {
  unsigned value = 0;
  self->damaged |= self->bits_read + count > (uint64_t)self->in.size * 8;
  for (unsigned bit = 0; bit < count && !self->damaged; bit++, self->bits_read++) {
    value |= (unsigned)(self->in.data[self->bits_read / 8] >> self->bits_read % 8 & 1) << bit;
  }
  return value;
}

static void give(stream *self, unsigned byte) {
  self->damaged |= self->written == self->out.size;
  if (!self->damaged) {
    self->out.data[self->written++] = (uint8_t)byte;
  }
}

static huffman from_lengths(const uint8_t *lengths, unsigned count) {
  huffman code = {0};
  for (unsigned length = 1, placed = 0; length <= LONGEST_CODE; length++) {
    for (unsigned symbol = 0; symbol < count; symbol++) {
      if (lengths[symbol] == length) {
        code.symbols[placed++] = (uint16_t)symbol;
        code.counts[length]++;
      }
    }
  }
  return code;
}

static unsigned take_symbol(stream *self, const huffman *code) {
  unsigned place = 0, shorter = 0; /* among the codes of this length; how many are shorter */
  for (unsigned length = 1; length <= LONGEST_CODE; length++) {
    place = 2 * place + take(self, 1);
    if (place < code->counts[length]) {
      return code->symbols[shorter + place];
    }
    place -= code->counts[length];
    shorter += code->counts[length];
  }
  self->damaged = true;
  return 0;
}

/* Lengths and distances: each `group` symbols after the first two groups have one more extra bit.
 */
static unsigned take_amount(stream *self, unsigned symbol, unsigned group) {
  if (symbol < 2 * group) {
    return symbol;
  }
  const unsigned extra = symbol / group - 1;
  return ((group + symbol % group) << extra) + take(self, extra);
}

static void read_symbols(stream *self, const uint8_t *lengths, unsigned literals,
                         unsigned distances) {
  enum { LONGEST_MATCH_SYMBOL = 285, LONGEST_MATCH = 258, SHORTEST_MATCH = 3 };
  const huffman literal = from_lengths(lengths, literals),
                distance = from_lengths(lengths + literals, distances);
  for (unsigned symbol; !self->damaged && (symbol = take_symbol(self, &literal)) != END_OF_BLOCK;) {
    if (symbol < END_OF_BLOCK) {
      give(self, symbol);
      continue;
    }
    unsigned length = symbol == LONGEST_MATCH_SYMBOL
                          ? LONGEST_MATCH
                          : SHORTEST_MATCH + take_amount(self, symbol - END_OF_BLOCK - 1, 4);
    const size_t back = 1 + (size_t)take_amount(self, take_symbol(self, &distance), 2);
    for (self->damaged |= back > self->written; length > 0 && !self->damaged; length--) {
      give(self, self->out.data[self->written - back]);
    }
  }
}

static void read_stored_block(stream *self) {
  (void)take(self, (unsigned)(8 - self->bits_read % 8) % 8);
  unsigned length = take(self, 16);
  for (self->damaged |= (take(self, 16) ^ length) != 0xffff; length > 0; length--) {
    give(self, take(self, 8));
  }
}

static void read_fixed_block(stream *self) {
  uint8_t lengths[LITERAL_CODES + DISTANCE_CODES];
  for (unsigned i = 0; i < sizeof lengths; i++) {
    lengths[i] = i >= LITERAL_CODES ? 5 : i < 144 || i >= 280 ? 8 : i < END_OF_BLOCK ? 9 : 7;
  }
  read_symbols(self, lengths, LITERAL_CODES, DISTANCE_CODES);
}

static void read_dynamic_block(stream *self) {
  enum { REPEAT = 16, FEW_ZEROS = 17, MANY_ZEROS = 18 };
  static const uint8_t order[] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  const unsigned literals = 257 + take(self, 5), distances = 1 + take(self, 5);
  const unsigned given = 4 + take(self, 4);
  uint8_t lengths[LITERAL_CODES + DISTANCE_CODES] = {0};
  for (unsigned i = 0; i < given; i++) {
    lengths[order[i]] = (uint8_t)take(self, 3);
  }
  const huffman code = from_lengths(lengths, sizeof order);
  for (unsigned filled = 0; filled < literals + distances && !self->damaged;) {
    const unsigned symbol = take_symbol(self, &code);
    const unsigned run = symbol == MANY_ZEROS  ? 11 + take(self, 7)
                         : symbol == FEW_ZEROS ? 3 + take(self, 3)
                         : symbol == REPEAT    ? 3 + take(self, 2)
                                               : 1;
    self->damaged |= filled + run > literals + distances || (symbol == REPEAT && filled == 0);
    if (!self->damaged) {
      const int length = symbol < REPEAT ? (int)symbol : symbol == REPEAT ? lengths[filled - 1] : 0;
      memset(lengths + filled, length, run);
      filled += run;
    }
  }
  read_symbols(self, lengths, literals, distances);
}

bool inflate(bytes packed, bytes out) {
  static void (*const readers[])(stream *) = {read_stored_block, read_fixed_block,
                                              read_dynamic_block, NULL};
  stream self = {.in = packed, .out = out};
  for (unsigned last = 0; !last && !self.damaged;) {
    last = take(&self, 1);
    void (*read_block)(stream *) = readers[take(&self, 2) & 3];
    if (!read_block) {
      return false;
    }
    read_block(&self);
  }
  return !self.damaged && self.written == out.size;
}
