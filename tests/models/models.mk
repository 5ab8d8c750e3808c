.PHONY: test-models

test-models: all python-package ## Check trained layers and whole models (downloads 490 MB of weights)
	@$(NEED) venv $(TOOLS)/models tests/models/requirements.txt
	$(TOOLS)/models/bin/python -m pytest -q -s tests/models --ignore tests/models/whole \
	  --library $(RELEASE)/libsamebits.so
	$(TORCH_PYTHON) -m pytest -q -s tests/models/whole --confcutdir tests/models/whole
