#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "report/plan.hpp"

namespace clpipe {
namespace {

/// How one graph language spells each part. In the patterns, a label is already escaped.
struct GraphSyntax {
    std::string (*escape)(std::string_view text);
    std::string_view begin;
    std::string_view end;
    /// {0} is the number and {1} the label.
    std::string_view node;
    std::string_view begin_loop;
    std::string_view end_loop;
    /// From {0} to {1}, with the label {2}.
    std::string_view edge;
    std::string_view edge_between_passes;
};

std::string escape_dot(std::string_view text) {
    std::string escaped;
    for (const char each : text) {
        switch (each) {
            case '\n': escaped += "\\n"; break;
            case '"': escaped += "\\\""; break;
            case '\\': escaped += "\\\\"; break;
            case '&': escaped += "&amp;"; break;
            default: escaped += static_cast<unsigned char>(each) < ' ' ? ' ' : each;
        }
    }
    return escaped;
}

/// Mermaid reads HTML, Markdown and its own comments even within quotes.
std::string escape_mermaid(std::string_view text) {
    std::string escaped;
    for (const char each : text) {
        const auto code = static_cast<unsigned char>(each);
        if (each == '\n') {
            escaped += "<br>";
        } else if (code >= 0x80 || std::isalnum(code) != 0 ||
                   std::string_view(" _.,:'=()[]+-/").find(each) != std::string_view::npos) {
            escaped += each;
        } else {
            escaped += fmt::format("#{};", code);
        }
    }
    return escaped;
}

constexpr GraphSyntax dot_syntax{
    .escape = escape_dot,
    .begin = "digraph plan {\n  node [shape=box];\n",
    .end = "}\n",
    .node = "n{0} [label=\"{1}\"];",
    .begin_loop = "subgraph cluster_{0} {{ label=\"{1}\";",
    .end_loop = "}",
    .edge = "n{0} -> n{1} [label=\"{2}\"];",
    .edge_between_passes = "n{0} -> n{1} [label=\"{2}\", style=dashed, constraint=false];",
};

constexpr GraphSyntax mermaid_syntax{
    .escape = escape_mermaid,
    .begin = "flowchart TD\n",
    .end = "",
    .node = "n{0}[\"{1}\"]",
    .begin_loop = "subgraph loop{0} [\"{1}\"]",
    .end_loop = "end",
    .edge = "n{0} -->|\"{2}\"| n{1}",
    .edge_between_passes = "n{0} -.->|\"{2}\"| n{1}",
};

bool holds_enqueues(const PlanNode& node) {
    return node.number != 0 || std::ranges::any_of(node.body, holds_enqueues);
}

std::string graph_label(const PlanNode& node) {
    std::string label = node.number != 0 ? fmt::format("#{} {}", node.number, node.title) : node.title;
    if (node.first_launch || node.transfer) {
        for (const PlanDetail& detail : node.details)
            label += fmt::format("\n{}: {}", detail.name, detail.value.text());
    }
    if (node.number != 0)
        return node.queues.empty() ? label : label + fmt::format("\nqueue {}", fmt::join(node.queues, " | "));
    const std::string frequency = frequency_text(node);
    return frequency.empty() ? label : label + ", " + frequency;
}

class GraphWriter {
public:
    explicit GraphWriter(const GraphSyntax& syntax) : syntax_(syntax) {}

    /// Edges come last, since naming a node inside a loop's box would pull it into that box.
    std::string write(const Plan& plan) {
        add_nodes(plan.nodes, "  ");
        return fmt::format("{}{}{}{}", syntax_.begin, nodes_, edges_, syntax_.end);
    }

private:
    void add_nodes(const std::vector<PlanNode>& nodes, const std::string& indent) {
        for (const PlanNode& node : nodes) {
            if (!holds_enqueues(node)) continue;
            const std::string label = syntax_.escape(graph_label(node));
            if (node.number != 0) {
                nodes_ += indent + fmt::format(fmt::runtime(syntax_.node), node.number, label) + '\n';
                for (const PlanEdge& edge : node.edges) add_edge(edge, node.number);
                continue;
            }
            nodes_ += indent + fmt::format(fmt::runtime(syntax_.begin_loop), node.step->id, label) + '\n';
            add_nodes(node.body, indent + "  ");
            nodes_ += fmt::format("{}{}\n", indent, syntax_.end_loop);
        }
    }

    void add_edge(const PlanEdge& edge, uint32_t to) {
        const std::string_view pattern = edge.from_earlier_pass ? syntax_.edge_between_passes : syntax_.edge;
        edges_ += "  " + fmt::format(fmt::runtime(pattern), edge.from, to, syntax_.escape(edge.text)) + '\n';
    }

    const GraphSyntax& syntax_;
    std::string nodes_;
    std::string edges_;
};

}  // namespace

std::string plan_dot(const Plan& plan) {
    return GraphWriter(dot_syntax).write(plan);
}

std::string plan_mermaid(const Plan& plan) {
    return GraphWriter(mermaid_syntax).write(plan);
}

}  // namespace clpipe
