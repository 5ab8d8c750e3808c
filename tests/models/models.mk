.PHONY: test-models

test-models: all ## Check trained layers against float64 (downloads 140 MB of weights)
	@$(NEED) venv $(TOOLS)/models tests/models/requirements.txt
	$(TOOLS)/models/bin/python -m pytest -q -s tests/models --library $(RELEASE)/libsamebits.so
