#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "base/diagnostic.hpp"
#include "document/data_spec.hpp"

namespace clpipe {

struct NamedExpr {
    Name name;
    Expr value;
};

/// One expression or a list of them. Empty when the key is absent.
struct Sizes {
    std::vector<Expr> items;
    Span span;
};

enum class RangeForm { global, groups, cover };

struct RunDecl {
    /// `kernel` or `program.kernel`
    Template kernel;
    /// Names are empty when the arguments are a list. A value is null if it had an error.
    std::vector<NamedExpr> arguments;
    Span arguments_span;
    RangeForm form = RangeForm::global;
    Sizes size;
    Sizes local;
    Sizes offset;
};

struct FillDecl {
    Expr target;
    DataSpec data;
};

struct CopyDecl {
    Expr source;
    Expr target;
};

struct SaveDecl {
    Expr source;
    Template path;
    std::optional<FileFormat> format;
    /// Both may be null. `scale` multiplies every value as it is written.
    Expr append;
    Expr scale;
    /// It has no parts when absent.
    Template header;
};

struct PrintDecl {
    /// A template when the text has `${`.
    std::variant<Expr, Template> what;
    /// As written.
    std::string text;
};

/// Null where absent.
struct ToleranceDecl {
    Expr abs;
    Expr rel;
    Expr ulp;
    Expr psnr;
    Expr mismatches;
};

struct ExpectDecl {
    Expr source;
    /// `equals`, or the path of a golden.
    std::variant<DataSpec, Template> wanted;
    ToleranceDecl tolerance;
};

struct AssertDecl {
    Expr condition;
    /// As written.
    std::string text;
};

struct BreakDecl {
    Expr test;
};

struct SwapDecl {
    Name first;
    Name second;
};

struct SetDecl {
    std::vector<NamedExpr> assignments;
};

/// Only the called file tells whether `a.npy` is text or a field of `a`, so both readings are kept.
struct CallArgument {
    Name name;
    Span span;
    /// The expression, or why it is none.
    std::variant<Expr, Diagnostic> value;
    /// Absent for a list or a mapping.
    std::optional<Template> text;
};

struct CallDecl {
    Template path;
    std::vector<CallArgument> arguments;
};

/// One of the names under a step's `device`.
struct ShareDecl {
    Template device;
    /// Null for equal shares.
    Expr weight;
};

struct StepDecl;

struct ForDecl {
    /// One to three arguments, as in Python.
    struct Counted {
        std::vector<Expr> arguments;
    };
    struct Listed {
        Expr list;
    };
    struct Files {
        Template pattern;
    };

    Name variable;
    std::variant<Counted, Listed, Files> over;
    std::vector<StepDecl> body;
};

enum class OnMax { fail, end_loop };

/// With neither test it only groups its steps.
struct DoDecl {
    std::vector<StepDecl> body;
    Expr while_test;
    Expr until_test;
    Expr max;
    OnMax on_max = OnMax::fail;
};

/// A step whose error has been reported. What could be read of it is kept, so that the steps
/// inside it are still checked and the names that it sets cause no further errors.
struct BrokenDecl {
    std::vector<Name> variables;
    std::vector<StepDecl> body;
};

struct StepDecl {
    /// Of the value of its leading key, such as the kernel's name.
    Span span;
    std::optional<Name> id;
    std::vector<Name> after;
    /// Null when absent.
    Expr condition;
    /// A step with an `else` is read as a group of two: the step itself, and then a group with this flag.
    bool is_else = false;
    std::vector<Name> allow;
    std::optional<Name> queue;
    std::optional<bool> specialize;
    std::vector<ShareDecl> devices;
    std::variant<BrokenDecl, RunDecl, FillDecl, CopyDecl, SaveDecl, PrintDecl, ExpectDecl, AssertDecl,
                 BreakDecl, SwapDecl, SetDecl, ForDecl, DoDecl, CallDecl>
        action;
};

}  // namespace clpipe
