#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tflpipe/error.h"

namespace tflpipe::text {

/// A mistake in the text, whose message already has its place.
class SyntaxError : public UsageError {
 public:
  using UsageError::UsageError;
};

struct Token {
  enum class Kind : std::uint8_t { Word, Number, Label, String, Symbol, LineEnd, End };
  Kind kind = Kind::End;
  /// A label has no `%` here, and a string has its escapes resolved.
  std::string text;
  int line = 0;
  int column = 0;
};

/// Whether `%name` is one token.
bool is_label(std::string_view name);
/// Whether the text is one word, such as an enum's name.
bool is_word(std::string_view text);
/// A string literal that scans as `text` and is safe for a terminal.
std::string string_literal(std::string_view text);

/// The tokens of a text, read in order. A line does not end while a bracket is open. Mistakes throw SyntaxError.
class Scanner {
 public:
  Scanner(std::string_view text, std::string_view file_name, int first_line);

  const std::vector<Token>& tokens() const { return tokens_; }
  const Token& peek(std::size_t ahead = 0) const;
  const Token& take();
  bool at(Token::Kind kind) const { return peek().kind == kind; }
  /// These three are about a symbol or a word.
  bool at(std::string_view text) const;
  bool accept(std::string_view text);
  void expect(std::string_view text);
  /// `what` is for the message, such as "a label".
  const Token& expect(Token::Kind kind, std::string_view what);
  std::int64_t integer();

  /// Reads `open item, item close`.
  template <class ReadItem>
  void list(std::string_view open, std::string_view close, const ReadItem& read_item) {
    expect(open);
    if (accept(close)) return;
    do {
      read_item();
    } while (accept(","));
    expect(close);
  }

  [[noreturn]] void fail(const Token& token, std::string_view message) const;
  /// Says that the next token is not `what` it should be.
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  void scan_line(std::string_view line, int number);
  std::size_t scan_string(std::string_view rest, Token& token) const;

  std::string file_name_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int open_brackets_ = 0;
};

}  // namespace tflpipe::text
