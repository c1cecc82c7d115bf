/* What comes before the computations in XLA's text form. */
#include "xhlo/notation.h"

static void print_frame_index(struct buffer *out, const Hlo__FrameIndex *index)
{
    if (!index->n_frames)
        return;
    buffer_text(out, "FileNames");
    for (size_t i = 0; i < index->n_files; i++) {
        buffer_printf(out, "\n%zu", i + 1);
        print_quoted(out, " ", str_of_bytes(index->files[i]));
    }
    buffer_text(out, "\n\nFunctionNames");
    for (size_t i = 0; i < index->n_functions; i++) {
        buffer_printf(out, "\n%zu", i + 1);
        print_quoted(out, " ", str_of_bytes(index->functions[i]));
    }
    buffer_text(out, "\n\nFileLocations\n");
    for (size_t i = 0; i < index->n_locations; i++) {
        const Hlo__FrameIndex__Location *at = index->locations[i];
        buffer_printf(out,
                      "%zu {file_name_id=%d function_name_id=%d line=%d end_line=%d column=%d "
                      "end_column=%d}\n",
                      i + 1, at->file_id, at->function_id, at->line, at->end_line, at->column,
                      at->end_column);
    }
    /* XLA writes a parent's id plus one. */
    buffer_text(out, "\nStackFrames\n");
    for (size_t i = 0; i < index->n_frames; i++)
        buffer_printf(out, "%zu {file_location_id=%d parent_frame_id=%lld}\n", i + 1,
                      index->frames[i]->location_id, index->frames[i]->parent_id + 1LL);
    buffer_text(out, "\n\n");
}

static void print_donations(struct buffer *out, const Hlo__Aliases *aliases,
                            const Hlo__Donors *donors)
{
    for (size_t i = 0; i < aliases->n_entries; i++) {
        const Hlo__Alias *alias = aliases->entries[i];
        print_numbers(out, i ? ", {" : ", input_output_alias={ {", NUMBERS(alias, output_index),
                      "}");
        print_number(out, ": (", alias->operand);
        print_numbers(out, ", {", NUMBERS(alias, operand_index), "}");
        print_choice(out, ", ", "may-alias) may-alias) must-alias)", alias->kind);
    }
    buffer_text(out, aliases->n_entries ? " }" : "");
    for (size_t i = 0; i < donors->n_entries; i++) {
        print_number(out, i ? ", (" : ", buffer_donor={ (", donors->entries[i]->parameter);
        print_numbers(out, ", {", NUMBERS(donors->entries[i], index), "})");
    }
    buffer_text(out, donors->n_entries ? " }" : "");
}

int print_preamble(struct buffer *out, const struct hlo_module *module, bool is_scheduled,
                   struct arena *scratch)
{
    const struct hlo_computation *entry = module->entry;
    const Hlo__Aliases *aliases =
        hlo_unpack_part(module, &hlo__aliases__descriptor, HLO_MODULE_ALIASES, scratch);
    const Hlo__Donors *donors =
        hlo_unpack_part(module, &hlo__donors__descriptor, HLO_MODULE_DONORS, scratch);
    const Hlo__Attributes *attributes =
        hlo_unpack_part(module, &hlo__attributes__descriptor, HLO_MODULE_ATTRIBUTES, scratch);
    if (!aliases || !donors || !attributes)
        return -1;
    print_name(out, "HloModule ", module->name);
    buffer_text(out, is_scheduled ? ", is_scheduled=true" : "");
    print_donations(out, aliases, donors);
    buffer_text(out, ", entry_computation_layout={(");
    for (size_t i = 0; i < entry->parameter_count; i++) {
        print_separator(out, i);
        print_shape(out, entry->parameters[i]->shape, true);
    }
    buffer_text(out, ")->");
    print_shape(out, entry->root->shape, true);
    buffer_char(out, '}');
    print_frontend_attributes(out, attributes);
    buffer_text(out, "\n\n");
    print_frame_index(out, module->frames);
    return 0;
}
