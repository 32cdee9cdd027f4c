#pragma once

#include <clang-c/Index.h>

#include <string>

namespace clpipe::reflection {

// All are in libclang 14.
// clang-format off
#define CLPIPE_LIBCLANG_FUNCTIONS(F)                                                                       \
    F(getClangVersion) F(createIndex) F(toggleCrashRecovery) F(parseTranslationUnit2)                      \
    F(disposeTranslationUnit) F(getTranslationUnitCursor) F(getCString) F(disposeString)                   \
    F(getNumDiagnostics) F(getDiagnostic) F(disposeDiagnostic) F(getDiagnosticSeverity)                    \
    F(getDiagnosticLocation) F(getDiagnosticSpelling) F(getDiagnosticCategoryText) F(getChildDiagnostics)  \
    F(getNumDiagnosticsInSet) F(getDiagnosticInSet) F(getFile) F(getFileName) F(getFileLocation)           \
    F(getRangeStart) F(getRangeEnd) F(equalLocations) F(getEnumConstantDeclValue) F(visitChildren)         \
    F(getCursorSpelling) F(getCursorLocation) F(getCursorExtent) F(getCursorType) F(getCursorReferenced)   \
    F(getCursorDefinition) F(isCursorDefinition) F(isExpression) F(getNullCursor) F(hashCursor)            \
    F(equalCursors) F(Cursor_isNull) F(Cursor_getNumArguments) F(Cursor_getArgument)                       \
    F(Cursor_getOffsetOfField) F(Cursor_getVarDeclInitializer) F(Type_getOffsetOf) F(Cursor_Evaluate)      \
    F(EvalResult_getKind) F(EvalResult_getAsLongLong) F(EvalResult_dispose) F(getCursorPrintingPolicy)     \
    F(PrintingPolicy_setProperty) F(PrintingPolicy_dispose) F(getCursorPrettyPrinted) F(getCanonicalType)  \
    F(getTypeSpelling) F(getTypeDeclaration) F(getTypedefName) F(getTypedefDeclUnderlyingType)             \
    F(getEnumDeclIntegerType) F(getPointeeType) F(getElementType) F(getNumElements) F(getAddressSpace)     \
    F(isConstQualifiedType) F(Type_getNamedType) F(Type_getValueType) F(Type_getSizeOf) F(Type_getAlignOf) \
    F(Type_visitFields) F(isRestrictQualifiedType) F(Cursor_getStorageClass) F(getSkippedRanges)           \
    F(disposeSourceRangeList) F(getRange) F(tokenize) F(getTokenSpelling) F(disposeTokens)                 \
    F(Cursor_getTranslationUnit) F(Cursor_getMangling) F(getCursorResultType) F(isInvalidDeclaration)      \
    F(Cursor_isBitField) F(isVolatileQualifiedType) F(getDiagnosticOption) F(getExpansionLocation)
// clang-format on

/// libclang's functions, without their prefix. It is loaded and not linked, because a driver in
/// the same process may be built on another LLVM.
struct Libclang {
#define CLPIPE_DECLARE(name) decltype(&clang_##name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
    CLPIPE_LIBCLANG_FUNCTIONS(CLPIPE_DECLARE)
#undef CLPIPE_DECLARE

    /// From version 17, and null before. The headers of 14 do not declare them.
    int (*getCursorBinaryOperatorKind)(CXCursor) = nullptr;
    int (*getCursorUnaryOperatorKind)(CXCursor) = nullptr;
    CXString (*getBinaryOperatorKindSpelling)(int) = nullptr;
    CXString (*getUnaryOperatorKindSpelling)(int) = nullptr;

    bool tells_operators() const {
        return version >= 17;
    }

    int version = 0;
    /// The path of opencl-c-base.h, which declares OpenCL C's own types and constants.
    std::string base_header;
};

/// Loads it on the first call. Fails with `no-libclang`.
const Libclang& libclang();

/// Disposes of `text`.
std::string take_string(CXString text);

}  // namespace clpipe::reflection
