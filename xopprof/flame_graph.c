/* -O svg. Names appear only as escaped text, which the script reads but never interprets. */
#include <math.h>

#include "common/bytes/escape.h"
#include "common/report/units.h"
#include "xopprof/outputs.h"

enum { ROW_PX = 22, TOP_PX = 64, BOTTOM_PX = 34, FULL_CHANGE_PCT = 50 };

/* A narrower frame could not be clicked even after zooming, and would only slow the
 * browser down. */
static const double narrowest_share = 1e-6;

static const char style[] =
    "<style>\n"
    "text{font:12px system-ui,sans-serif;fill:#1a1a1a}\n"
    ".frame{cursor:pointer}.frame rect{stroke:#fff;stroke-opacity:.6}.frame "
    "text{pointer-events:none}\n"
    ".frame:hover rect{stroke:#000}.above{opacity:.55}.frame.found rect{fill:#d9a3f5}\n"
    "#heading{font-size:16px;font-weight:600}.button{cursor:pointer;fill:#0b57d0}\n"
    "</style>\n";

static const char script[] =
    "<script><![CDATA[\n"
    "const byId = id => document.getElementById(id);\n"
    "const frames = [...document.querySelectorAll('.frame')].map(box => ({box,\n"
    "  start: +box.dataset.start, size: +box.dataset.size, depth: +box.dataset.depth,\n"
    "  name: box.querySelector('text').textContent, tip: "
    "box.querySelector('title').textContent}));\n"
    "const holds = (outer, inner) => outer.depth <= inner.depth &&\n"
    "  outer.start < inner.start + inner.size / 2 &&\n"
    "  inner.start + inner.size / 2 < outer.start + outer.size;\n"
    "function zoom(top) {\n"
    "  for (const frame of frames) {\n"
    "    const inside = holds(top, frame), above = !inside && holds(frame, top);\n"
    "    frame.box.style.display = inside || above ? '' : 'none';\n"
    "    frame.box.classList.toggle('above', above);\n"
    "    frame.box.setAttribute('x', (inside ? (frame.start - top.start) / top.size * 100 : 0) + "
    "'%');\n"
    "    frame.box.setAttribute('width', (inside ? frame.size / top.size * 100 : 100) + '%');\n"
    "  }\n"
    "}\n"
    "function search(text) {\n"
    "  let share = 0, outer = null;\n"
    "  for (const frame of frames) {\n"
    "    const found = !!text && frame.name.toLowerCase().includes(text.toLowerCase());\n"
    "    frame.box.classList.toggle('found', found);\n"
    "    if (found && !(outer && holds(outer, frame))) share += (outer = frame).size;\n"
    "  }\n"
    "  byId('matched').textContent = text ? (share * 100).toFixed(1) + '% matches ' + text : '';\n"
    "}\n"
    "const ask = () => search(prompt('Find names that contain') || '');\n"
    "for (const frame of frames) {\n"
    "  frame.box.onclick = () => zoom(frame);\n"
    "  frame.box.onmouseover = () => byId('details').textContent = frame.tip.replace(/\\n/g, '  |  "
    "');\n"
    "}\n"
    "byId('reset').onclick = () => { zoom(frames[0]); search(''); };\n"
    "byId('search').onclick = ask;\n"
    "onkeydown = event => {\n"
    "  if (event.key == 'Escape') byId('reset').onclick();\n"
    "  if (event.key == '/') { event.preventDefault(); ask(); }\n"
    "};\n"
    "]]></script>\n";

struct drawing {
    const struct profile_view *view;
    const double *changes;
    bool has_utilization;
    struct buffer *out;
};

/* The higher of flops and bandwidth utilization; NAN if both are unknown. */
static double utilization_of(const struct profile_view *view, const struct node *node)
{
    return fmax(node_flops_utilization(node, view->peaks),
                node_bandwidth_utilization(node, view->peaks));
}

/* Blue is good and orange or red is bad, which people with any colour vision can tell apart. */
static void print_color(const struct drawing *drawing, const struct node *node, size_t index)
{
    double value = drawing->changes ? -drawing->changes[index] / FULL_CHANGE_PCT
                                    : utilization_of(drawing->view, node) / 50 - 1;
    if (!drawing->changes && !drawing->has_utilization && node->kind < NODE_IDLE) {
        uint64_t hash = hash_bytes(text_of(node->category ? node->category : node->name));
        buffer_printf(drawing->out, "hsl(%d,80%%,%d%%)", (int)(hash % 40) + 12,
                      (int)(hash / 40 % 14) + 66);
    } else if (isnan(value)) {
        buffer_text(drawing->out, "#dcdcdc");
    } else {
        buffer_printf(drawing->out, "hsl(%d,85%%,%.0f%%)", value > 0 ? 208 : 14,
                      94 - 28 * fmin(fabs(value), 1));
    }
}

static void print_percent(struct buffer *out, const char *format, double percent)
{
    if (isfinite(percent))
        buffer_printf(out, format, percent);
}

static void print_tooltip(const struct drawing *drawing, const struct node *node, size_t index)
{
    const struct profile_view *view = drawing->view;
    struct buffer *out = drawing->out;
    const interned details[] = {node->op_name == node->name ? NULL : node->op_name,
                                node->source == node->name ? NULL : node->source};
    escape(out, text_of(node->name), ESCAPE_XML);
    buffer_char(out, '\n');
    units_print_time(out, node->time_ps);
    buffer_printf(out, ", %.2f%%", cell_percent(node->time_ps, view->tree.whole_ps).real);
    if (node->count > 0)
        buffer_printf(out, ", %.0f %s", (double)node->count, node->count > 1 ? "calls" : "call");
    print_percent(out, "\n%.1f%% of peak flops", node_flops_utilization(node, view->peaks));
    print_percent(out, "\n%.1f%% of peak bandwidth", node_bandwidth_utilization(node, view->peaks));
    if (drawing->changes)
        print_percent(out, "\n%+.1f%% against the baseline", drawing->changes[index]);
    if (drawing->changes && isinf(drawing->changes[index]))
        buffer_text(out, "\nnot in the baseline");
    for (size_t i = 0; i < COUNT_OF(details); i++) {
        buffer_text(out, details[i] ? "\n" : "");
        escape(out, text_of(details[i]), ESCAPE_XML);
    }
}

static void print_frame(const struct drawing *drawing, const struct node *node, size_t index,
                        double start, double size)
{
    struct buffer *out = drawing->out;
    buffer_printf(out,
                  "<svg class=\"frame\" x=\"%.4f%%\" y=\"%u\" width=\"%.4f%%\" height=\"%d\" "
                  "data-start=\"%.9f\" data-size=\"%.9f\" data-depth=\"%u\"><title>",
                  100 * start, TOP_PX + node->depth * ROW_PX, 100 * size, ROW_PX, start, size,
                  node->depth);
    print_tooltip(drawing, node, index);
    buffer_text(out, "</title><rect width=\"100%\" height=\"100%\" fill=\"");
    print_color(drawing, node, index);
    buffer_text(out, "\"/><text x=\"5\" y=\"15\">");
    escape(out, text_of(node->name), ESCAPE_XML);
    buffer_text(out, "</text></svg>\n");
}

static void print_page(const struct drawing *drawing, unsigned depth)
{
    struct buffer *out = drawing->out;
    const struct node *root = drawing->view->tree.root;
    unsigned height_px = TOP_PX + (depth + 1) * ROW_PX + BOTTOM_PX;
    buffer_printf(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"100%%\" height=\"%u\">\n%s"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
                  "<text id=\"heading\" x=\"8\" y=\"24\">Op profile: ",
                  height_px, style);
    units_print_time(out, root ? root->time_ps : 0);
    buffer_printf(
        out, "</text>\n<text x=\"8\" y=\"48\">Width is time. %s Click to zoom.</text>\n",
        drawing->changes ? "Red is slower than the baseline, blue faster, grey not compared."
        : drawing->has_utilization
            ? "Blue is near the peak of flops or bandwidth, red far from both, grey unknown."
            : "Colour only tells categories apart, as utilization is unknown.");
    buffer_printf(
        out,
        "<text id=\"reset\" class=\"button\" x=\"100%%\" dx=\"-140\" y=\"24\">Reset</text>\n"
        "<text id=\"search\" class=\"button\" x=\"100%%\" dx=\"-80\" y=\"24\">Search (/)</text>\n"
        "<text id=\"matched\" x=\"100%%\" dx=\"-12\" y=\"48\" text-anchor=\"end\"/>\n"
        "<text id=\"details\" x=\"8\" y=\"%u\"/>\n",
        height_px - 12);
}

int write_flame_graph(struct profile_view *view, const double *changes)
{
    const struct tree *tree = &view->tree;
    struct drawing drawing = {.view = view, .changes = changes, .out = &view->cli->out.pending};
    int128 starts_ps[SCOPE_MAX_DEPTH + NODE_KIND_COUNT] = {0};
    unsigned depth = 0;
    ARRAY_EACH (node, &tree->nodes) {
        depth = (*node)->time_ps ? MAX(depth, (*node)->depth) : depth;
        drawing.has_utilization |= utilization_of(view, *node) > 0;
    }
    print_page(&drawing, depth);
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct node *node = tree->nodes.items[i];
        double whole_ps = (double)MAX(tree->root->time_ps, 1),
               size = (double)node->time_ps / whole_ps;
        if (size >= narrowest_share)
            print_frame(&drawing, node, i, (double)starts_ps[node->depth] / whole_ps, size);
        starts_ps[node->depth + 1] = starts_ps[node->depth];
        starts_ps[node->depth] += node->time_ps;
        if (sink_drain(&view->cli->out))
            return -1;
    }
    buffer_printf(drawing.out, "%s</svg>\n", script);
    return 0;
}
