package samebits;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static samebits.Support.Placement;
import static samebits.Support.SB;
import static samebits.Support.assertBits;
import static samebits.Support.assertRefused;
import static samebits.Support.floats;
import static samebits.Support.run;

import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The C library's pinned results and layouts, reached from Java. */
class PinsTest {
  /** The "ordinary" data of tests/support/data.c. */
  private static final class Seeded {
    private long state = 100;

    long bits() {
      state = state * 6364136223846793005L + 1442695040888963407L;
      return state >>> 32;
    }

    int belowThree() {
      return (int) (bits() * 3 >>> 32);
    }

    float next() {
      return Float.intBitsToFloat((int) bits() & 0x807fffff | (125 + belowThree()) << 23);
    }

    float[] next(int count, boolean products) {
      float[] values = new float[count];
      for (int i = 0; i < count; i++) {
        values[i] = products ? next() * next() : next();
      }
      return values;
    }

    long hashOf(WeightedOperation<?> operation, int x, int w, int outputs) {
      operation.x(next(x, false)).w(next(w, false));
      float[] bias = next(outputs, true);
      return Samebits.hash(operation.bias(belowThree() == 0 ? null : bias).toArray());
    }
  }

  @Test
  void seededResultsHaveTheHashesPinnedInCOnEveryIsa() {
    for (String isa : Samebits.isas()) {
      try (Samebits context = Samebits.builder().isa(isa).threads(3).build()) {
        Matmul matmul = context.matmul(19, 53, 27);
        Conv conv =
            context.conv(1, 6, 10).groups(2).input(13, 13).kernel(3, 3).stride(2).padding(1);
        assertEquals(0xd7e30f57037cf8c2L, new Seeded().hashOf(matmul, 19 * 27, 53 * 27, 53), isa);
        assertEquals(0x43f2f76cda237674L, new Seeded().hashOf(conv, 6 * 169, 10 * 27, 10), isa);
        assertEquals(SB.selfTest(), context.selfTest(), isa);
      }
    }
  }

  @Test
  void everyKnownAnswerHolds() throws IOException {
    List<String> lines = Files.readAllLines(Path.of("tests/known-answers.txt"));
    lines.removeIf(line -> line.isBlank() || line.startsWith("#"));
    assertFalse(lines.isEmpty());
    for (String line : lines) {
      String[] columns = line.split("\\|", -1);
      float[] x = parse(columns[3]);
      Matmul product = SB.matmul(1, 1, x.length).x(x).w(parse(columns[4])).bias(parse(columns[2]));
      assertBits(parse(columns[1]), product.toArray());
    }
  }

  @Test
  void theHashIsFnv1aOfLittleEndianBytes() {
    assertEquals(0xcbf29ce484222325L, Samebits.hash(new float[0]));
    for (Placement placement : Placement.values()) {
      MemorySegment foob = placement.of(parse("626f6f66"));
      assertEquals(0xdd120e790c2512afL, Samebits.hash(foob));
      assertRefused(
          IllegalArgumentException.class, "3 bytes", () -> Samebits.hash(foob.asSlice(1)));
    }
  }

  @Test
  void layoutsConstantsAndIdentityAreTheCCompilers(@TempDir Path directory) throws Exception {
    List<String> facts = new ArrayList<>(List.of("SAMEBITS_W_KN == " + Struct.W_KN,
        "SAMEBITS_OK == " + Status.OK, "SAMEBITS_INVALID_ARGUMENT == " + Status.INVALID_ARGUMENT,
        "SAMEBITS_UNSUPPORTED == " + Status.UNSUPPORTED,
        "SAMEBITS_OUT_OF_MEMORY == " + Status.OUT_OF_MEMORY));
    for (Op op : Op.values()) {
      facts.add("SAMEBITS_%s == %d".formatted(op, op.number));
    }
    for (Dtype dtype : Dtype.values()) {
      facts.add("SAMEBITS_%s == %d".formatted(dtype, dtype.number));
    }
    for (Struct.Layout layout : Struct.LAYOUTS) {
      facts.add("sizeof(%s) == 8 * %d".formatted(layout.name, layout.size));
      layout.fields.forEach((name, field) -> {
        facts.add("offsetof(%s, %s) == %d".formatted(layout.name, name, field.offset()));
        facts.add("sizeof((%s *)0)->%s == %d".formatted(layout.name, name, field.bytes()));
      });
    }
    List<String> source =
        new ArrayList<>(List.of("#include <samebits_onnx.h>", "#include <stdio.h>"));
    facts.forEach(fact -> source.add("_Static_assert(%s, \"%1$s\");".formatted(fact)));
    source.add("int main(void) { uint64_t hash = 0; samebits_self_test(NULL, &hash);");
    source.add("printf(\"%s %s %lld\", SAMEBITS_VERSION, samebits_order(), (long long)hash); }");
    Path probe = directory.resolve("probe");
    run(true, "cc", "-Iinclude", Files.write(directory.resolve("probe.c"), source), Support.LIBRARY,
        "-Wl,-rpath," + Support.LIBRARY.getParent(), "-o", probe);
    assertEquals(
        run(true, probe), Samebits.version() + " " + Samebits.order() + " " + SB.selfTest());
  }

  @Test
  void everyElementwiseOpGivesTheBitsOfItsRecipe() throws IOException {
    List<String> lines = Files.readAllLines(Path.of("generated/answers.txt"));
    for (Op op : Op.values()) {
      if (op.kind == Op.Kind.UNARY || op.kind == Op.Kind.BINARY) {
        String[] fields = lines.stream()
                              .map(line -> line.split(" [|] "))
                              .filter(each -> each[0].equalsIgnoreCase(op.name()))
                              .findFirst()
                              .orElseThrow();
        float[] x = parse(fields[2]);
        Elementwise call = SB.elementwise(op, 1, x.length).x(x);
        assertBits(
            parse(fields[1]), (fields.length > 3 ? call.y(parse(fields[3])) : call).toArray());
      }
    }
  }

  private static float[] parse(String words) {
    Stream<String> hex = Stream.of(words.split(" ")).filter(word -> !word.isEmpty());
    int[] bits = hex.mapToInt(word -> Integer.parseUnsignedInt(word, 16)).toArray();
    return floats(MemorySegment.ofArray(bits));
  }
}
