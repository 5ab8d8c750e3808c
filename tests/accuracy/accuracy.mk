.PHONY: accuracy coefficients

accuracy: all ## Measure each function's error over every FP32 input (about 10 minutes)
	$(CC) -O2 -Iinclude -Igenerated -Itests tests/accuracy/sweep.c tests/support/functions.c \
	  $(RELEASE)/libsamebits.a -pthread -lm -o $(RELEASE)/accuracy
	$(RELEASE)/accuracy $(ACCURACY_ARGS)

coefficients: ## Derive the functions' coefficients again, with Sollya
	@$(NEED) apt sollya
	mkdir -p $(BUILD)
	sollya gen/functions/coefficients.sollya > $(BUILD)/coefficients.py
	mv $(BUILD)/coefficients.py gen/functions/coefficients.py
