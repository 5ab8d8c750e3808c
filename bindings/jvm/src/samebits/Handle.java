package samebits;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import java.util.function.LongFunction;

/**
 * A native object, freed once it is closed and no call uses it, or else once it is unreachable.
 *
 * <p>The cleaner's thread holds what frees it. If that reached a class of this jar, an object in a
 * static field would keep its class loader for good. {@link Native#consumer} reaches none.
 */
final class Handle {
  private static final Cleaner CLEANER = Cleaner.create();
  private static final int CLOSED = Integer.MIN_VALUE;
  private static final MethodHandle ACCEPT = findAccept();

  private final String name;
  private final long address;
  private final Handle parent;
  private final Cleaner.Cleanable cleanable;
  /** The number of users, with the sign bit set once closed. */
  private final AtomicInteger state = new AtomicInteger();

  Handle(String name, long address, LongConsumer free) {
    this(name, address, free, null);
  }

  /** Takes over one use of {@code parent}, which may be null. */
  Handle(String name, long address, LongConsumer free, Handle parent) {
    this.name = name;
    this.address = address;
    this.parent = parent;
    MethodHandle action = MethodHandles.insertArguments(ACCEPT, 0, free, address);
    cleanable =
        CLEANER.register(this, MethodHandleProxies.asInterfaceInstance(Runnable.class, action));
  }

  /** Returns the address, which is good until {@link #release}. */
  long acquire() {
    if (state.getAndUpdate(users -> users < 0 ? users : users + 1) < 0) {
      throw new IllegalStateException(name + " is closed");
    }
    return address;
  }

  void release() {
    if (state.decrementAndGet() == CLOSED) {
      free();
    }
    Reference.reachabilityFence(this);
  }

  <T> T with(LongFunction<T> use) {
    long acquired = acquire();
    try {
      return use.apply(acquired);
    } finally {
      release();
    }
  }

  void close() {
    if (state.getAndUpdate(users -> users | CLOSED) == 0) {
      free();
    }
  }

  private void free() {
    cleanable.clean();
    if (parent != null) {
      parent.release();
    }
  }

  private static MethodHandle findAccept() {
    try {
      return MethodHandles.publicLookup().findVirtual(
          LongConsumer.class, "accept", MethodType.methodType(void.class, long.class));
    } catch (ReflectiveOperationException impossible) {
      throw new AssertionError(impossible);
    }
  }
}
