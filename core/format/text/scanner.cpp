#include "format/text/scanner.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace tflpipe::text {
namespace {

// Lists are read by recursion, so this bounds the stack.
constexpr int max_open_brackets = 64;

bool is_digit(unsigned char c) { return std::isdigit(c) != 0; }
bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }
bool is_label_character(unsigned char c) { return is_word_character(c) || c == '.' || c == '/' || c == '-'; }
bool is_number_character(unsigned char c) { return std::isalnum(c) != 0 || c == '.' || c == '+' || c == '-'; }

std::size_t run_length(std::string_view text, bool (*belongs)(unsigned char)) {
  return std::ranges::find_if_not(text, belongs) - text.begin();
}

}  // namespace

bool is_label(std::string_view name) { return !name.empty() && std::ranges::all_of(name, is_label_character); }

bool is_word(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_word_character);
}

std::string string_literal(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return '"' + printable(escaped) + '"';
}

Scanner::Scanner(std::string_view text, std::string_view file_name, int first_line) : file_name_(printable(file_name)) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  int number = first_line;
  for (; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    scan_line(line, number);
    text.remove_prefix(std::min(text.size(), line.size() + 1));
  }
  tokens_.push_back({Token::Kind::End, {}, number, 1});
}

void Scanner::scan_line(std::string_view line, int number) {
  std::size_t position = 0;
  while (position < line.size() && line[position] != '#') {
    const std::string_view rest = line.substr(position);
    const char first = rest[0];
    if (first == ' ' || first == '\t' || first == '\r') {
      ++position;
      continue;
    }
    Token token{Token::Kind::Symbol, std::string(1, first), number, static_cast<int>(position) + 1};
    std::size_t length = 1;
    if (first == '"') {
      length = scan_string(rest, token);
    } else if (first == '%') {
      length += run_length(rest.substr(1), is_label_character);
      if (length == 1) fail(token, "expected a label after '%'");
      token.kind = Token::Kind::Label;
      token.text = rest.substr(1, length - 1);
    } else if (is_digit(first) || first == '-' || first == '.') {
      length = run_length(rest, is_number_character);
      token.kind = Token::Kind::Number;
      token.text = rest.substr(0, length);
    } else if (is_word_character(first)) {
      length = run_length(rest, is_word_character);
      token.kind = Token::Kind::Word;
      token.text = rest.substr(0, length);
    } else if (std::string_view("([{").find(first) != std::string_view::npos) {
      if (++open_brackets_ > max_open_brackets) fail(token, "brackets are nested too deeply");
    } else if (std::string_view(")]}").find(first) != std::string_view::npos) {
      --open_brackets_;
    }
    tokens_.push_back(std::move(token));
    position += length;
  }
  if (open_brackets_ <= 0) tokens_.push_back({Token::Kind::LineEnd, {}, number, static_cast<int>(position) + 1});
}

std::size_t Scanner::scan_string(std::string_view rest, Token& token) const {
  token.kind = Token::Kind::String;
  token.text.clear();
  for (std::size_t index = 1; index < rest.size(); ++index) {
    if (rest[index] == '"') return index + 1;
    if (rest[index] != '\\') {
      token.text += rest[index];
      continue;
    }
    const std::string_view escape = rest.substr(index + 1, 3);
    unsigned char byte = 0;
    if (escape.starts_with('"') || escape.starts_with('\\')) {
      token.text += rest[++index];
    } else if (escape.size() == 3 && escape[0] == 'x' &&
               std::from_chars(escape.data() + 1, escape.data() + 3, byte, 16).ptr == escape.data() + 3) {
      token.text += static_cast<char>(byte);
      index += 3;
    } else {
      fail(token, R"(a string's escapes are \", \\ and \xNN)");
    }
  }
  fail(token, "this string has no closing quote");
}

const Token& Scanner::peek(std::size_t ahead) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }

const Token& Scanner::take() {
  const Token& token = peek();
  ++next_;
  return token;
}

bool Scanner::at(std::string_view text) const {
  return (at(Token::Kind::Symbol) || at(Token::Kind::Word)) && peek().text == text;
}

bool Scanner::accept(std::string_view text) {
  if (!at(text)) return false;
  take();
  return true;
}

void Scanner::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(fmt::format("'{}'", text));
}

const Token& Scanner::expect(Token::Kind kind, std::string_view what) {
  if (!at(kind)) fail_expecting(what);
  return take();
}

std::int64_t Scanner::integer() {
  const std::string& text = peek().text;
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (!at(Token::Kind::Number) || error != std::errc() || end != text.data() + text.size())
    fail_expecting("an integer");
  take();
  return value;
}

void Scanner::fail(const Token& token, std::string_view message) const {
  throw SyntaxError(fmt::format("{}:{}:{}: {}", file_name_, token.line, token.column, message));
}

void Scanner::fail_expecting(std::string_view what) const {
  const Token& token = peek();
  if (at(Token::Kind::End)) fail(token, fmt::format("expected {}, but the text ends", what));
  if (at(Token::Kind::LineEnd)) fail(token, fmt::format("expected {}, but the line ends", what));
  fail(token, fmt::format("expected {}, not '{}{}'", what, at(Token::Kind::Label) ? "%" : "", printable(token.text)));
}

}  // namespace tflpipe::text
