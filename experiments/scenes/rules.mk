.PHONY: bench-scenes
help::
	@echo "make bench-scenes  time the flame and the air in the frustum, and fly 100,000 steps"

$(BUILD)/bench-scenes: $$(call objects,base fluid experiments/scenes) \
		$(addprefix $(BUILD)/obj/tests/fluid/,plain_flame.o random_flight.o)
	@echo "  LINK  $@"
	@$(LINK) $^ -o $@ $(call libs,base fluid)

bench-scenes: $(BUILD)/bench-scenes
	@$< flame && $< air && $< flight
