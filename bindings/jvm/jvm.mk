# The JVM binding. Set JDK to use an installed JDK (22 or later) in place of conda-forge's.

JVM := $(BUILD)/jvm
JAR := $(JVM)/samebits.jar
JDK ?= $(TOOLS)/jdk
KOTLIN := $(TOOLS)/kotlin
JAVA := $(JDK)/bin/java --enable-native-access=ALL-UNNAMED
JAVAC := $(JDK)/bin/javac --release 22 -encoding UTF-8

java_sources = $(shell find $(addprefix bindings/jvm/,$(1)) -name '*.java')
# As Library.java spells it.
JVM_PLATFORM = $(shell uname -sm | tr 'A-Z ' 'a-z-' | sed 's/^darwin/mac/; s/arm64$$/aarch64/')
JVM_LIBRARY = $(abspath $(RELEASE))/libsamebits.$(if $(filter mac-%,$(JVM_PLATFORM)),dylib,so)

JUNIT_JARS := junit-jupiter-api junit-jupiter-engine junit-jupiter-params junit-platform-commons \
              junit-platform-console junit-platform-engine junit-platform-launcher \
              junit-platform-reporting apiguardian-api opentest4j picocli univocity-parsers
JUNIT = $(shell printf ':/usr/share/java/%s.jar' $(JUNIT_JARS))

.PHONY: jar test-jvm bench-jvm lint-jvm format-jvm need-jdk

jar: need-compiler need-jdk ## Build build/jvm/samebits.jar, with the native library inside
	cmake -S . -B $(RELEASE) --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build $(RELEASE) --parallel $(JOBS) --target samebits samebits_onnx samebits_skainet
	rm -rf $(JVM)/classes
	$(JAVAC) -d $(JVM)/classes $(call java_sources,src)
	mkdir -p $(JVM)/classes/samebits/$(JVM_PLATFORM) $(JVM)/classes/META-INF
	cp $(JVM_LIBRARY) $(subst /libsamebits.,/libsamebits_onnx.,$(JVM_LIBRARY)) $(JVM)/classes/samebits/$(JVM_PLATFORM)
	cp LICENSE $(JVM)/classes/META-INF
	$(JDK)/bin/jar --create --file $(JAR) -C $(JVM)/classes .

test-jvm: jar ## Test the jar, and run the Java, Kotlin and SKaiNET examples in docs/
	@$(NEED) apt junit5
	@$(NEED) conda $(KOTLIN) kotlin=2.3 openjdk=25
	rm -rf $(JVM)/tests
	$(JAVAC) -cp $(JAR)$(JUNIT) -d $(JVM)/tests $(call java_sources,test)
	$(JAVA) -cp $(JVM)/tests:$(JAR)$(JUNIT) -Dtest.jar=$(abspath $(JAR)) \
	  -Dtest.library=$(JVM_LIBRARY) \
	  -Dtest.kotlinc=$(abspath $(KOTLIN))/libexec/kotlin/bin/kotlinc \
	  org.junit.platform.console.ConsoleLauncher --scan-classpath $(JVM)/tests \
	  --fail-if-no-tests --disable-banner --details=summary

bench-jvm: jar ## Compare off-heap calls from Java with C; BENCH_JVM_ARGS='THREADS ROUNDS'
	$(CC) -O2 -shared -fPIC -Iinclude bindings/jvm/bench/c_loops.c $(JVM_LIBRARY) \
	  -Wl,-rpath,$(dir $(JVM_LIBRARY)) -o $(JVM)/c_loops.so
	$(JAVA) -cp $(JAR) -Dsamebits.library=$(JVM_LIBRARY) -Dbench.loops=$(JVM)/c_loops.so \
	  bindings/jvm/bench/Bench.java $(BENCH_JVM_ARGS)

need-jdk:
	@$(if $(filter file,$(origin JDK)),$(NEED) conda $(JDK) openjdk=25)

lint: lint-jvm

# Debian's JUnit jars name jars in their manifests that it does not ship, hence -path.
lint-jvm: need-jdk
	@$(NEED) apt clang-format clang-tidy junit5
	@echo clang-format --dry-run && clang-format --dry-run --Werror $(call java_sources,src test bench) tests/bindings/*.java
	$(JAVAC) -Xlint:all -Werror -Xdoclint:all/protected -d $(JVM)/lint/src $(call java_sources,src)
	$(JAVAC) -Xlint:all,-path -Werror -cp $(JVM)/lint/src$(JUNIT) -d $(JVM)/lint/rest \
	  $(call java_sources,test bench)
	$(TIDY_FILES) bindings/jvm/bench/c_loops.c -- -Iinclude

format: format-jvm

format-jvm:
	@$(NEED) apt clang-format
	@echo clang-format -i && clang-format -i $(call java_sources,src test bench) tests/bindings/*.java
