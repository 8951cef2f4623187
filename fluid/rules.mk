.PHONY: lattice wake

help::
	@echo "make lattice  check the lattice solver's accuracy and speed against their targets"
	@echo "make wake     train a stand-in for a cylinder's wake, and try it at an unseen speed"

lattice: $(BUILD)/experiments/lattice
	@$<

wake: $(BUILD)/eddy $(BUILD)/experiments/wake_report
	@sh experiments/wake.sh $^ $(BUILD)/wake

$(addprefix $(BUILD)/experiments/,lattice wake_report): $(BUILD)/%: $(BUILD)/obj/%.o \
		$(addprefix $(BUILD)/obj/tests/fluid/,known_flows.o oscillation.o) \
		$(call objects,fluid $(call with_uses,eval))
	@mkdir -p $(@D)
	@echo "  LINK  $@"
	@$(LINK) $^ -o $@ $(call libs,fluid $(call with_uses,eval))
