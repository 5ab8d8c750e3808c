package samebits;

import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;

/**
 * Work that an executor may help with. A busy one keeps its tasks long after the work is done, so
 * they let go of it then, and only so many are left waiting.
 */
final class Offer {
  static final int MOST_WAITING = 1024;
  /** Weak throughout, since an executor may drop a task without a word. */
  private static final Map<Executor, Set<Runnable>> WAITING =
      Collections.synchronizedMap(new WeakHashMap<>());

  private volatile Runnable work;

  Offer(Runnable work) {
    this.work = work;
  }

  /** Gives the executor up to so many tasks, each of which runs the work. */
  void makeTo(Executor executor, int tasks) {
    Set<Runnable> waiting = WAITING.computeIfAbsent(executor,
        key -> Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>())));
    for (int i = 0; i < tasks && waiting.size() < MOST_WAITING; i++) {
      Runnable task = new Task(waiting);
      waiting.add(task);
      try {
        executor.execute(task);
      } catch (RejectedExecutionException refused) {
        waiting.remove(task);
        return;
      }
    }
  }

  void withdraw() {
    work = () -> {};
  }

  private final class Task implements Runnable {
    private final Set<Runnable> waiting;

    Task(Set<Runnable> waiting) {
      this.waiting = waiting;
    }

    @Override
    public void run() {
      waiting.remove(this);
      work.run();
    }
  }
}
