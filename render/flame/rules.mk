# Where it can be built, the flame's test also draws through the stand-in for a card.
$(BUILD)/tests/render/flame_test: | $$(if $$(HAVE_CUDA),$$(STAND_IN))
