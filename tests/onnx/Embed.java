import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import samebits.InferenceSession;
import samebits.OnnxTensor;

/** Prints the hash of MiniLM's output: Embed.java MODEL TOKEN... */
public class Embed {
  public static void main(String[] arguments) {
    long[] ids = Arrays.stream(arguments).skip(1).mapToLong(Long::parseLong).toArray();
    long[] ones = Arrays.stream(ids).map(id -> 1).toArray();
    try (InferenceSession session = InferenceSession.builder().load(Path.of(arguments[0]))) {
      Map<String, OnnxTensor> outputs = session.run(Map.of(
          "input_ids", OnnxTensor.of(ids, 1, ids.length),
          "attention_mask", OnnxTensor.of(ones, 1, ids.length),
          "token_type_ids", OnnxTensor.of(new long[ids.length], 1, ids.length)));
      System.out.printf("%016x%n", outputs.get("last_hidden_state").hash());
    }
  }
}
