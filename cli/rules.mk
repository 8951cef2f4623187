# What is handed out: the source archive, and manual pages and bash completion from the flag tables.
SHARE = $(DESTDIR)$(PREFIX)/share

install:: all
	install -d $(SHARE)/man/man1 $(SHARE)/bash-completion/completions
	for program in eddy eddy-view; do \
		$(BUILD)/$$program --manual > $(SHARE)/man/man1/$$program.1 && \
		$(BUILD)/$$program --completion > $(SHARE)/bash-completion/completions/$$program || exit; \
	done
	install -D -m 644 -t $(SHARE)/doc/eddy README.md LICENSE
	cp -r docs $(SHARE)/doc/eddy

.PHONY: dist
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=eddy-$(VERSION)/ -o $(BUILD)/eddy-$(VERSION).tar.gz HEAD

help::
	@echo "make dist     pack the last commit as $(BUILD)/eddy-$(VERSION).tar.gz"
