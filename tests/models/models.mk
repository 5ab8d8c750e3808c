# Below 100, the pipelines and the older transformers are left out.
EFFORT ?= 100
TRANSFORMERS_4 = $(if $(filter-out $(shell seq 0 99),$(EFFORT)),$(TOOLS)/transformers-4)

.PHONY: test-models

test-models: all python-package ## Check trained layers and whole models (downloads 1.7 GB of weights)
	@$(NEED) venv $(TOOLS)/models tests/models/requirements.txt
	$(if $(TRANSFORMERS_4),@$(NEED) venv $(TRANSFORMERS_4) tests/models/whole/transformers-4.txt $(TORCH_ENV))
	$(TOOLS)/models/bin/python -m pytest -q -s tests/models --ignore tests/models/whole \
	  --library $(RELEASE)/libsamebits.so
	EFFORT=$(EFFORT) $(TRANSFORMERS_4:%=TRANSFORMERS_4_PYTHON=%/bin/python) \
	  $(TORCH_PYTHON) -m pytest -q -s tests/models/whole --confcutdir tests/models/whole
