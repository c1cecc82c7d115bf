#include "xhlo/subject.h"

#include "xhlo/notation.h"

const struct timing never_ran = {.recorded = {.flops = HLO_UNKNOWN, .bytes = HLO_UNKNOWN}};

int subject_label(struct subject *subject, const struct hlo_instruction *instruction,
                  const struct hlo_shape *shape, struct labels *labels)
{
    struct hlo_description description;
    if (hlo_describe(subject->module, instruction, &description))
        return -1;
    subject->scratch.size = 0;
    print_shape(&subject->scratch, shape, true);
    *labels = (struct labels){
        .shape = intern(&subject->texts, buffer_view(&subject->scratch)),
        .op_name = intern(&subject->texts, description.op_name),
        .source = intern(&subject->texts, description.source),
        .category = intern(&subject->texts, description.category),
    };
    return memory_check();
}

const struct timing *subject_timing(const struct subject *subject,
                                    const struct hlo_instruction *instruction)
{
    const struct timing *timing = dict_find(subject->timings, instruction->name);
    return timing ? timing : &never_ran;
}

void subject_free(struct subject *subject)
{
    hlo_free(subject->module);
    dict_free(&subject->texts);
    buffer_free(&subject->scratch);
}
