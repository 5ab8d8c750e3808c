# WebAssembly, the JavaScript package and the browser page.

EMSCRIPTEN := $(abspath $(TOOLS)/emscripten/bin)
NODE26 := $(abspath $(TOOLS)/node26/bin)
NODE20 := $(abspath $(TOOLS)/node20/bin)
WITH_EMSCRIPTEN = PATH="$(EMSCRIPTEN):$$PATH"
WITH_NODE = PATH="$(NODE26):$$PATH"
# Its own launcher works only in an activated environment.
TSC = $(NODE26)/node $(NODE26)/../lib/node_modules/typescript/bin/tsc

JS := $(abspath $(BUILD)/js)
JS_PACKAGE := $(JS)/package
# A project of its own that has installed the tarball. The tests and the benchmark run in it.
JS_USER := $(JS)/user
JS_TARBALL = $(JS)/samebits-$(JS_VERSION).tgz
JS_VERSION = $(shell sed -n 's/^.define SAMEBITS_VERSION "\(.*\)"/\1/p' include/samebits.h)
JS_SEPARATE := $(JS)/separate

# $(call wasm_build,TREE,OPTIONS,TARGETS) builds in $(BUILD)/TREE.
define wasm_build
$(WITH_EMSCRIPTEN) emcmake cmake -S bindings/js -B $(BUILD)/$(1) --log-level=WARNING \
  -DCMAKE_BUILD_TYPE=Release $(2) $(CMAKE_FLAGS)
$(WITH_EMSCRIPTEN) cmake --build $(BUILD)/$(1) --parallel $(JOBS) --target $(3)
endef
wasm_modules = $(1) $(1)_shared $(1)_full $(1)_full_shared
WASM_RELAXED = -DSAMEBITS_RELAXED_SIMD=ON -DSAMEBITS_BUILD_TESTS=ON
WASM_SIMD128 = -DSAMEBITS_RELAXED_SIMD=OFF -DSAMEBITS_BUILD_TESTS=ON

# $(call wasm_suites,NODE,TREE,ISA)
wasm_suites = SAMEBITS_EXPECT_ISA=$(3) $(1) $(BUILD)/$(2)/samebits/tests/samebits_kernel_tests.js
# $(call js_tests,NODE,ISA,FILES)
js_tests = cd $(JS_USER) && SAMEBITS_ROOT=$(CURDIR) SAMEBITS_EXPECT_ISA=$(2) $(1) --test --test-reporter=spec $(3)

.PHONY: js-package js-user js-separate test-wasm test-wasm-c test-wasm-js test-wasm-builds \
        test-browser demo-browser bench-wasm lint-js format-js need-emscripten need-node need-node20

js-package: need-emscripten need-node ## Build the npm tarball in build/js
	$(call wasm_build,wasm-relaxed,$(WASM_RELAXED),$(call wasm_modules,wasm_relaxed))
	$(call wasm_build,wasm-simd128,$(WASM_SIMD128),$(call wasm_modules,wasm_simd128))
	rm -rf $(JS_PACKAGE)
	$(TSC) --project bindings/js --outDir $(JS_PACKAGE)
	cp $(BUILD)/wasm-*/wasm_*.wasm bindings/js/package.json LICENSE $(JS_PACKAGE)
	cp docs/javascript.md $(JS_PACKAGE)/README.md
	cd $(JS_PACKAGE) && export $(WITH_NODE) && npm pkg set version=$(JS_VERSION) && \
	  npm pack --offline --loglevel=error --pack-destination $(JS)

js-user: js-package
	rm -rf $(JS_USER) && mkdir $(JS_USER)
	cp -R bindings/js/tests bindings/js/bench examples/browser $(JS_USER)
	echo '{"type": "module"}' >$(JS_USER)/package.json
	cd $(JS_USER) && $(WITH_NODE) npm install --offline --no-audit --loglevel=error $(JS_TARBALL)

# The package with multiply_add = "separate", as far as one thread on relaxed SIMD needs it.
js-separate: js-user need-python
	mkdir -p $(JS_SEPARATE)
	sed 's/^multiply_add = .*/multiply_add = "separate"/' gen/reduction.toml >$(JS_SEPARATE)/reduction.toml
	$(DEV)/python -m gen --spec $(JS_SEPARATE)/reduction.toml --output $(JS_SEPARATE)/generated
	$(call wasm_build,js/separate/tree,-DSAMEBITS_RELAXED_SIMD=ON \
	  -DSAMEBITS_GENERATED_DIR=$(JS_SEPARATE)/generated,wasm_relaxed without_onnx)
	cp -R $(JS_PACKAGE) $(JS_USER)/node_modules/samebits-separate
	cd $(JS_USER)/node_modules/samebits-separate && rm *.wasm && cp $(JS_SEPARATE)/tree/wasm_relaxed.wasm . && \
	  cp $(JS_SEPARATE)/tree/without_onnx.wasm wasm_relaxed_full.wasm

test-wasm: test-wasm-c test-wasm-js test-wasm-builds ## Run the suites and the package in Node 26 and 20

test-wasm-c: need-emscripten need-node need-node20
	$(call wasm_build,wasm-relaxed,$(WASM_RELAXED),samebits_kernel_tests)
	$(call wasm_build,wasm-simd128,$(WASM_SIMD128),samebits_kernel_tests)
	$(call wasm_suites,$(NODE26)/node,wasm-relaxed,wasm_relaxed)
	$(call wasm_suites,$(NODE26)/node --no-enable-fma3,wasm-relaxed,wasm_simd128)
	$(call wasm_suites,$(NODE20)/node,wasm-simd128,wasm_simd128)

test-wasm-js: js-user need-node20
	$(call js_tests,$(NODE26)/node,wasm_relaxed,tests/package/*.js)
	$(call js_tests,$(NODE26)/node --no-enable-fma3,wasm_simd128,tests/package/*.js)
	$(call js_tests,$(NODE20)/node,wasm_simd128,tests/package/*.js)

test-wasm-builds: js-separate
	export PATH="$(NODE26):$(EMSCRIPTEN):$$PATH" && $(call js_tests,node,wasm_relaxed,tests/builds/*.js)

test-browser: js-user all ## Run the browser page in headless Chromium, with and without isolation
	@$(NEED) apt chromium fonts-dejavu-core
	export SAMEBITS_DEMO=$(abspath $(RELEASE))/examples/demo && \
	  $(call js_tests,$(NODE26)/node,wasm_relaxed,tests/browser/page.js)

demo-browser: js-package need-demo ## Serve the browser pages on 127.0.0.1:8080 (downloads 90 MB)
	$(NODE26)/node examples/browser/serve.js $(JS_PACKAGE) \
	  $(foreach file,onnx/model.onnx vocab.txt,"$$($(DEMO_ENV)/bin/hf download --quiet Xenova/all-MiniLM-L6-v2 $(file))")

bench-wasm: js-separate need-compiler ## Measure the package in Node against its speed and size targets
	$(call wasm_build,wasm-simd128,$(WASM_SIMD128),plain_dot)
	$(call cmake_build,release)
	$(CC) -O2 -Iinclude bindings/js/bench/native.c $(RELEASE)/libsamebits.a -pthread -o $(JS_USER)/bench/native
	cp $(BUILD)/wasm-simd128/plain_dot.wasm $(JS_USER)/bench
	$(NODE26)/node $(JS_USER)/bench/main.js $(BENCH_ARGS)

lint: lint-js
format: format-js

BIOME = cd bindings/js && $(NODE26)/biome check . ../../examples/browser ../../tests/bindings

lint-js: need-node need-emscripten
	$(BIOME) --error-on-warnings
	$(TSC) --project bindings/js --noEmit
	@$(NEED) apt clang-tidy
	$(TIDY_FILES) bindings/js/bench/native.c -- -Iinclude
	$(TIDY_FILES) bindings/js/module/*.c bindings/js/bench/plain_dot.c -- -Iinclude -matomics \
	  -msimd128 --target=wasm32-unknown-emscripten --sysroot=$$($(WITH_EMSCRIPTEN) em-config CACHE)/sysroot

format-js: need-node
	$(BIOME) --write

# Later releases on conda-forge come with a binaryen that is too old for them.
need-emscripten:
	@$(NEED) apt cmake
	@$(NEED) conda $(TOOLS)/emscripten emscripten=3.1.58

need-node:
	@$(NEED) conda $(TOOLS)/node26 nodejs=26 typescript biome

need-node20:
	@$(NEED) conda $(TOOLS)/node20 nodejs=20
