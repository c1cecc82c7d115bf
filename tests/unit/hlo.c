/* The HLO model on modules that are put together here. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail /* the library has its own */

#include "common/bytes/message.h"
#include "common/model/hlo/hlo.h"

enum { F32 = 11, OPERAND_ID = VARINT_TAG(36) };

/* A one-dimensional convolution of a single feature. */
struct convolution {
    int64_t inputs, outputs;
    Hlo__Window__Axis axis;
};

/* Adds an instruction of the shape f32[1,1,length]. */
static void add_instruction(struct buffer *computation, Hlo__Instruction *proto, int64_t length,
                            uint64_t operand_count)
{
    struct buffer shape_bytes = {0}, bytes = {0};
    Hlo__Shape shape = HLO__SHAPE__INIT;
    shape.type = F32;
    shape.dimensions = (int64_t[]){1, 1, length};
    shape.n_dimensions = 3;
    message_pack(&shape_bytes, &shape.base);
    proto->shape = bytes_of_str(buffer_view(&shape_bytes));
    message_pack(&bytes, &proto->base);
    for (uint64_t id = 1; id <= operand_count; id++)
        wire_put_head(&bytes, OPERAND_ID, id);
    wire_put_bytes(computation, HLO_COMPUTATION_INSTRUCTION, buffer_view(&bytes));
    buffer_free(&shape_bytes);
    buffer_free(&bytes);
}

static struct buffer build(struct convolution *convolution)
{
    struct buffer computation = {0}, module = {0}, whole = {0};
    Hlo__Instruction proto = HLO__INSTRUCTION__INIT;
    proto.opcode = bytes_of_str(STR("constant"));
    proto.id = 1;
    add_instruction(&computation, &proto, convolution->inputs, 0);
    proto.id = 2;
    add_instruction(&computation, &proto, convolution->axis.size, 0);

    Hlo__Window window = HLO__WINDOW__INIT;
    window.axes = (Hlo__Window__Axis *[]){&convolution->axis};
    window.n_axes = 1;
    Hlo__ConvolutionAxes axes = HLO__CONVOLUTION_AXES__INIT;
    axes.input_feature = axes.kernel_input = axes.output_feature = 1;
    axes.input_spatial = axes.kernel_spatial = axes.output_spatial = (int64_t[]){2};
    axes.n_input_spatial = axes.n_kernel_spatial = axes.n_output_spatial = 1;
    proto.opcode = bytes_of_str(STR("convolution"));
    proto.id = 0;
    proto.window = &window;
    proto.convolution = &axes;
    add_instruction(&computation, &proto, convolution->outputs, 2);

    wire_put_bytes(&module, HLO_MODULE_COMPUTATION, buffer_view(&computation));
    wire_put_bytes(&whole, HLO_PROTO_MODULE, buffer_view(&module));
    buffer_free(&computation);
    buffer_free(&module);
    return whole;
}

static int64_t modelled_flops(struct convolution *convolution)
{
    struct buffer bytes = build(convolution);
    struct hlo_module *module = hlo_decode(buffer_view(&bytes));
    assert_non_null(module);
    int64_t flops = hlo_cost(module, module->entry->root).flops;
    hlo_free(module);
    buffer_free(&bytes);
    return flops;
}

static int64_t counted_flops(const struct convolution *convolution)
{
    const Hlo__Window__Axis *axis = &convolution->axis;
    int64_t flops = 0;
    for (int64_t output = 0; output < convolution->outputs; output++) {
        for (int64_t tap = 0; tap < axis->size; tap++) {
            int64_t at = output * axis->stride + tap * axis->window_dilation - axis->padding_low;
            if (at >= 0 && at % axis->base_dilation == 0 &&
                at / axis->base_dilation < convolution->inputs)
                flops += 2;
        }
    }
    return flops;
}

/* Takes one digit of the base off `rest`. */
static int64_t take_digit(int64_t *rest, int64_t base)
{
    int64_t digit = *rest % base;
    *rest /= base;
    return digit;
}

static void convolutions_count_the_taps_that_meet_input(void **state)
{
    (void)state;
    for (int64_t number = 0; number < 3 * 3 * 4 * 6 * 6 * 3 * 7; number++) {
        int64_t rest = number;
        struct convolution convolution = {.axis = HLO__WINDOW__AXIS__INIT};
        convolution.inputs = 4 * take_digit(&rest, 3);
        convolution.outputs = 1 + 5 * take_digit(&rest, 3);
        convolution.axis.size = 1 + take_digit(&rest, 4);
        convolution.axis.stride = 1 + take_digit(&rest, 6);
        convolution.axis.base_dilation = 1 + take_digit(&rest, 6);
        convolution.axis.window_dilation = 1 + take_digit(&rest, 3);
        convolution.axis.padding_low = take_digit(&rest, 7) - 2;
        assert_int_equal(modelled_flops(&convolution), counted_flops(&convolution));
    }
}

static void a_window_past_the_limit_has_no_cost(void **state)
{
    (void)state;
    struct convolution convolution = {
        .inputs = 1 << 30, .outputs = 1000, .axis = HLO__WINDOW__AXIS__INIT};
    convolution.axis.size = 1 << 20;
    assert_int_equal(modelled_flops(&convolution), 2000LL << 20);
    convolution.axis.size++;
    assert_int_equal(modelled_flops(&convolution), HLO_UNKNOWN);
}

static void a_cut_module_is_refused(void **state)
{
    (void)state;
    struct buffer bytes =
        build(&(struct convolution){.inputs = 8, .outputs = 8, .axis = HLO__WINDOW__AXIS__INIT});
    for (size_t size = 0; size < bytes.size; size++) {
        assert_null(hlo_decode((struct str){bytes.data, size}));
        assert_string_equal(failure()->message, "the HLO proto is malformed");
    }
    buffer_free(&bytes);
}

static void any_changed_byte_gives_a_cost_or_a_refusal(void **state)
{
    (void)state;
    struct buffer bytes =
        build(&(struct convolution){.inputs = 8, .outputs = 8, .axis = HLO__WINDOW__AXIS__INIT});
    for (size_t i = 0; i < bytes.size * 256; i++) {
        bytes.data[i / 256]++; /* which comes full circle */
        failure()->message[0] = '\0';
        struct hlo_module *module = hlo_decode(buffer_view(&bytes));
        if (module)
            assert_true(hlo_cost(module, module->entry->root).flops >= HLO_UNKNOWN);
        else
            assert_true(failure()->message[0]);
        hlo_free(module);
    }
    buffer_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(convolutions_count_the_taps_that_meet_input),
        cmocka_unit_test(a_window_past_the_limit_has_no_cost),
        cmocka_unit_test(a_cut_module_is_refused),
        cmocka_unit_test(any_changed_byte_gives_a_cost_or_a_refusal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
