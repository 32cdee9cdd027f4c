#include "support/arrays.hpp"
#include "support/scratch.hpp"

namespace clpipe::test {
namespace {

/// The shape that the table gives itself and its elements, or else the line and the failure.
std::string table(const std::string& text, const Type& type = builtin_type("double"),
                  const char* name = "t.csv") {
    const Scratch scratch;
    const DataFile file{scratch.write(name, text)};
    try {
        const ArrayLayout layout = buffer_layout_of(file, type);
        return to_string(layout.shape) + " " + text_of(produced(*open_file(file, {layout, "b"}), layout));
    } catch (const Failure& failure) {
        const Diagnostic& problem = failure.diagnostic();
        return code_of(problem) + "@" + (problem.span ? std::to_string(problem.span.line()) : "") + ": " +
               problem.message;
    }
}

Type point_type() {
    return struct_type({"Point"}, {{"id", builtin_type("int")}, {"pos", builtin_type("float2")}});
}

}  // namespace

TEST_CASE("a table reads the same however it was saved") {
    for (const char* text : {
             "1.5,2\n-3,4000\n",
             "1.5,2\r\n-3,4000",
             "1.5,2\r-3,4000\r",
             "\ufeff1.5,2\n-3,4000\n",
             "1,5;2\n-3;4000\n",
             "sep=;\na;b\n1,5;2\n-3;4.000,00\n",
             "1.5;2\n-3;4e3\n",
             "1,5;2\n-3;4 000\n",
             "1,5;2\n-3;4\u202f000,0\n",
             "1.5,2\n-3,\"4,000\"\n",
             "1,5\t2\n-3\t4000\n",
             "  1.5    2\n\t-3 \t 4000  \n",
             "1,5 2\n-3 4000,0\n",
             "1.5 , +2\n\u22123, 4E+03\n",
             "\"1.5\",\"2\"\n\"-3\",\"4,000.0\"\n",
             "\"1,5\",2\n-3,4000\n",
             "1.5,2,\n-3,4000,\n",
             "a,b\n\n1.5,2\n,\n\n-3,4000\n,\n",
             "Run 5, second try\n\nx,y\n1.5,2\n-3,4000\n",
             "2024 results,\nx,y\n1.5,2\n-3,4000\n",
             "Results of run 5\nx y\n1.5 2\n-3 4000\n",
             "\u00a01.5,2\u00a0\n\u00a0-3,4000\n",
             "#NVIDIA A100\n#Note!\n1.5,2\n-3,4000\n",
             "Title\n1.5,2\n-3,4000\n",
             "\"a,\nb\",\"c \"\"d\"\"\"\n1.5,2\n-3,4000\n",
             "# 1;2;3\n1.5,2 # first\n#9,9\n-3,4000 #last\n",
         }) {
        INFO(text);
        CHECK(table(text) == "[2, 2] 1.5 2 -3 4000");
    }
    CHECK(table("Mass, in kg\n1\n2\n") == "[2] 1 2");
    CHECK(table("Report\n\"\"\nvalue\n1\n2\n") == "[2] 1 2");
    CHECK(table("\u901a\u90531\n1\n2\n") == "[2] 1 2");
    CHECK(table("nan inf\nnan nan\n") == "[2, 2] nan inf nan nan");
    CHECK(table("value\n1\nnan\n") == "[2] 1 nan");
    CHECK(table("value\n1,5\n2\n", builtin_type("float"), "t.tsv") == "[2] 1.5 2");
}

TEST_CASE("no cell or row is dropped or shifted") {
    CHECK(table("1,,3\n4,5,6\n") == "empty-cell@1: the cell in column 2 is empty");
    CHECK(table("1,2,\n4,5,6\n") == "empty-cell@1: the cell in column 3 is empty");
    CHECK(table("a\tb\n1\t2\n\t4\n") == "empty-cell@3: the cell in column 1 is empty");
    CHECK(table("a,b\n1,\n2,\n") == "empty-cell@2: the cell in column 2 is empty");
    CHECK(table("1\n\"\"\n2\n") == "empty-cell@2: the cell in column 1 is empty");
    CHECK(table("1,2\n\n3\n5,6\n") == "ragged-row@3: this row has 1 cell, but line 1 has 2");
    CHECK(table("1,2\n3\n") == "ragged-row@2: this row has 1 cell, but line 1 has 2");
    CHECK(table("Run 1\nRun 2\n1,2\n3\n4\n") == "ragged-row@4: this row has 1 cell, but line 3 has 2");
    CHECK(table("x,y,z\n1,2\n3,4\n") == "ragged-row@2: this row has 2 cells, but line 1 has 3");
    CHECK(table("x,y\n1,2,3\n") == "ragged-row@2: this row has 3 cells, but line 1 has 2");
    CHECK(table("1 2\n3 4 5\n") == "ragged-row@2: this row has 3 cells, but line 1 has 2");
    CHECK(table("a,b\n1\n3,4\n5,6\n") == "ragged-row@2: this row has 1 cell, but line 1 has 2");
    CHECK(table("1,2\n\"3,4\n") == "ragged-row@2: a quote in this row is never closed");
    CHECK(table("oops,2\n3,4\n") == "not-a-number@1: 'oops' in column 1 is not a number");
    CHECK(table("1;2 3\n") == "not-a-number@1: '2 3' in column 2 is not a number");
    CHECK(table("N/A\n3\n") == "not-a-number@1: 'N/A' in column 1 is not a number");
    CHECK(table("1,2\n#DIV/0!,4\n") == "not-a-number@2: '#DIV/0!' in column 1 is not a number");
    for (const std::string cell : {"#WERT!", "#ERROR!", "#NV", "#N/D", "#\u00bfNOMBRE?", "Err:502", "<0.5",
                                   "~3", "\u20131", "\u22645", "\uff11", "\ufeff1"}) {
        CHECK(table("value\n" + cell + "\n3\n") ==
              "not-a-number@2: '" + cell + "' in column 1 is not a number");
    }
    CHECK(table("value\n\"\"\n3\n") == "empty-cell@2: the cell in column 1 is empty");
    CHECK(table("1,2\nTotal,3\n") == "not-a-number@2: 'Total' in column 1 is not a number");
    CHECK(table("1\n2.5\n", builtin_type("int")) == "value-does-not-fit@2: 2.5 does not fit in int");
    CHECK(contains(table(std::string("\xff\xfe"
                                     "1\0,\0",
                                     6)),
                   "is not UTF-8 text"));
    CHECK(contains(table("a,b\n"), "has no rows of numbers"));
}

TEST_CASE("a mark that may separate thousands is never guessed") {
    CHECK(table("1,234;5\n") == "[2] 1.234 5");
    CHECK(table("1.234;0.5\n") == "[2] 1.234 0.5");
    CHECK(table("1,234\t1,234.5\n") == "[2] 1234 1234.5");
    CHECK(table("1.234;5\n") ==
          "ambiguous-number@1: '1.234' may be 1234, or have a decimal point; no other cell tells");
    CHECK(table("1,5;2\n3;4.5\n") == "ambiguous-number@2: '4.5' has a point, but '1,5' has a decimal comma");
    CHECK(table("value\n1,5\n2,25\n") ==
          "ambiguous-number@2: '1,5' may be two columns, or one with decimal commas");
}

TEST_CASE("columns go to fields by name") {
    const std::string point = "[1] {id: 1, pos: [2, 3]}";
    CHECK(table("pos.y,name,id,pos.x\n3,\"Ann, B\",1,2\n", point_type()) == point);
    CHECK(table("Pos_Y (m);ID;Pos X\n3;1;2\n", point_type()) == point);
    CHECK(table("# pos.x pos.y id\n2 3 1\n", point_type()) == point);
    CHECK(table("1,2,3\n", point_type()) == point);
    CHECK(table("y,x\n1,2\n3,4\n", builtin_type("int2")) == "[2] [2, 1] [4, 3]");
    CHECK(table("id,pos.x,z\n1,2,3\n", point_type()) ==
          "missing-field@1: this header has no column for 'pos.y' of Point");
    CHECK(table("id,pos.x,pos.y,id\n1,2,3,4\n", point_type()) ==
          "repeated-column@1: columns 1 and 4 both name the field 'id'");
}

TEST_CASE("any part of a long or a wide table can be read") {
    const Scratch scratch;
    for (const int width : {1, 7, 5000}) {
        std::string text;
        for (int i = 0; i < 35000; ++i)
            text += std::to_string(i) + ((i + 1) % width == 0 ? "\n# note\n" : ",");
        const DataFile file{scratch.write("t.csv", text)};
        const ArrayLayout three = layout_of("int", {3});
        for (const int start : {0, 4998, 34997, 20000}) {
            CHECK(text_of(produced(*open_file(file, {three}, start), three)) ==
                  std::to_string(start) + " " + std::to_string(start + 1) + " " + std::to_string(start + 2));
        }
    }
}

TEST_CASE("a table without a type gets the first that holds it") {
    const Scratch scratch;
    const auto layout = [&](const char* name, const std::string& text) {
        return to_string(buffer_layout_of({scratch.write(name, text)}, nullptr));
    };
    CHECK(layout("a.csv", "1,2\n3,4\n") == "int[2, 2]");
    CHECK(layout("b.csv", "1\n4000000000\n") == "long[2]");
    CHECK(layout("c.csv", "1,2.0\n") == "float[2]");
    CHECK(layout("d.csv", "\"123,456,789\",\"1,234\"\n") == "int[2]");
    CHECK(layout("e.csv", "5.000.000.000;1.234\n") == "long[2]");
    CHECK(layout("f.csv", "1.000.000;1,234\n") == "float[2]");
    CHECK(layout("g.csv", "1.000,2\n") == "float[2]");
    CHECK(layout("h.csv", "1,1e-3\n") == "float[2]");
}

}  // namespace clpipe::test
