// Prints the edge file of a TypeScript project, as the compiler resolves its calls.
//
// Usage: node typescript_oracle.ts DIRECTORY TSCONFIG
// TSCONFIG is relative to DIRECTORY.

import { realpathSync } from "node:fs";
import path from "node:path";
import * as ast from "typescript/ast";
import { API, SymbolFlags, type Symbol } from "typescript/sync";

const LAST_LINE = 2 ** 31 - 1;

if (process.argv.length !== 4) {
  console.error("usage: node typescript_oracle.ts DIRECTORY TSCONFIG");
  process.exit(2);
}
const root = realpathSync(process.argv[2]);
const api = new API({ cwd: root });
const { program, checker } = api.createSnapshot({ openProjects: [path.join(root, process.argv[3])] }).getProjects()[0];
const records = new Set<string>();
const accessorNames = new Set<string>();
/** The callee ID of each function declaration, and of each class that declares a constructor. */
const calleeIds = new Map<ast.Node, string>();

function addRecord(...fields: (string | number)[]): void {
  records.add(fields.join("\t"));
}

function isProjectFile(fileName: string): boolean {
  return fileName.startsWith(root + "/") && !fileName.includes("/node_modules/") && !fileName.endsWith(".json");
}

function getFile(node: ast.Node): string {
  return path.relative(root, node.getSourceFile().fileName);
}

function getLine(node: ast.Node): number {
  return node.getSourceFile().getLineAndCharacterOfPosition(node.getStart()).line + 1;
}

function visitNodes(node: ast.Node, visitor: (node: ast.Node) => void): void {
  visitor(node);
  node.forEachChild((child) => visitNodes(child, visitor));
}

function unwrapExpression(node: ast.Node): ast.Node {
  const isWrapper = ast.isParenthesizedExpression(node) || ast.isAsExpression(node) || ast.isSatisfiesExpression(node) || ast.isNonNullExpression(node);
  return isWrapper ? unwrapExpression(node.expression) : node;
}

function isAccessor(node: ast.Node) {
  return ast.isGetAccessorDeclaration(node) || ast.isSetAccessorDeclaration(node);
}

function isClass(node: ast.Node) {
  return ast.isClassDeclaration(node) || ast.isClassExpression(node);
}

/** Returns the name of a function, of a method, or of a variable or property that is initialized with a function. */
function getFunctionName(node: ast.Node): ast.Node | undefined {
  if (ast.isFunctionDeclaration(node) || ast.isMethodDeclaration(node) || ast.isMethodSignatureDeclaration(node) || isAccessor(node)) {
    return node.name;
  }
  if ((ast.isVariableDeclaration(node) || ast.isPropertyDeclaration(node) || ast.isPropertyAssignment(node)) && node.initializer) {
    const value = unwrapExpression(node.initializer);
    return ast.isArrowFunction(value) || ast.isFunctionExpression(value) ? node.name : undefined;
  }
}

function listDeclarations(symbol: Symbol | undefined): ast.Node[] {
  const target = symbol && symbol.flags & SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  return target?.declarations.map((handle) => handle.resolve()!) ?? [];
}

function recordHeader(calleeId: string, declaration: ast.Node, name: ast.Node): void {
  calleeIds.set(declaration, calleeId);
  addRecord("function", calleeId, name.getText(), getFile(declaration), getLine(declaration), getLine(name));
}

function recordDefinition(node: ast.Node): void {
  const name = getFunctionName(node);
  if (name && !ast.isComputedPropertyName(name)) {
    // Overload signatures and accessor pairs share the callee ID of the first declaration.
    const first = listDeclarations(checker.getSymbolOfDeclaration(node as ast.Declaration)).find((other) => calleeIds.has(other));
    recordHeader(first ? calleeIds.get(first)! : `${getFile(node)}:${getLine(name)}`, node, name);
    if (isAccessor(node)) accessorNames.add(name.getText());
  } else if (ast.isConstructorDeclaration(node) && isClass(node.parent)) {
    const calleeId = calleeIds.get(node.parent) ?? `${getFile(node)}:${getLine(node)}`;
    recordHeader(calleeId, node.parent, node.parent.name ?? node.getChildAt(0));
    calleeIds.set(node, calleeId);
    addRecord("function", calleeId, "constructor", getFile(node), getLine(node), getLine(node));
  }
}

/** Returns the callee ID of the function or constructor that the checker selects for a call. */
function findSignatureCallee(call: ast.Node): string | undefined {
  const declaration = checker.getResolvedSignature(call)?.declaration?.resolve();
  if (!declaration) return undefined;
  const isExpression = ast.isArrowFunction(declaration) || ast.isFunctionExpression(declaration);
  return calleeIds.get(isExpression ? declaration.parent : declaration);
}

function getCalleeExpression(node: ast.Node): ast.Node | undefined {
  if (ast.isCallExpression(node) || ast.isNewExpression(node) || ast.isDecorator(node)) return node.expression;
  if (ast.isTaggedTemplateExpression(node)) return node.tag;
  const isElement = ast.isJsxOpeningElement(node) || ast.isJsxSelfClosingElement(node);
  return isElement && !/^[a-z][\w:-]*$/.test(node.tagName.getText()) ? node.tagName : undefined;
}

/** Reports whether a class or object literal of the project may implement or override the member. */
function isDynamicMember(declaration: ast.Node): boolean {
  const owner = declaration.parent;
  return isProjectFile(declaration.getSourceFile().fileName) && (ast.isInterfaceDeclaration(owner) || ast.isTypeLiteralNode(owner));
}

function recordCall(node: ast.Node): void {
  const isAccessorUse = ast.isPropertyAccessExpression(node) && accessorNames.has(node.name.getText());
  const expression = isAccessorUse ? node : getCalleeExpression(node);
  if (!expression) return;
  const callee = unwrapExpression(expression);
  const name = ast.isPropertyAccessExpression(callee) ? callee.name : callee;
  const isSuperCall = name.kind === ast.SyntaxKind.SuperKeyword;
  const isNamed = ast.isIdentifier(name) || ast.isPrivateIdentifier(name);
  const [file, firstLine, line] = [getFile(node), getLine(node), getLine(name)];
  const declarations = isNamed ? listDeclarations(checker.getSymbolAtLocation(name)) : [];
  const calleeDeclarations = declarations.filter((declaration) => calleeIds.has(declaration) && (!isAccessorUse || isAccessor(declaration)));
  for (const declaration of calleeDeclarations) {
    addRecord("call", calleeIds.get(declaration)!, file, line, firstLine, line);
  }
  if (isNamed && (declarations.length === 0 || declarations.some(isDynamicMember))) {
    addRecord("unresolved", name.getText(), file, firstLine, line);
  }
  const signatureCallee = calleeDeclarations.length === 0 && !isAccessorUse && findSignatureCallee(node);
  if (signatureCallee && (isSuperCall || declarations.some(isClass))) {
    addRecord("call", signatureCallee, file, line, firstLine, line);
  } else if (signatureCallee) {
    addRecord("optional", signatureCallee, file, firstLine, line);
  }
}

function recordOverrides(node: ast.Node): void {
  if (!isClass(node)) return;
  for (const baseNode of node.heritageClauses?.flatMap((clause) => [...clause.types]) ?? []) {
    const baseType = checker.getTypeAtLocation(baseNode);
    for (const member of node.members) {
      const name = calleeIds.has(member) && getFunctionName(member);
      for (const base of name && baseType ? listDeclarations(checker.getPropertyOfType(baseType, name.getText())) : []) {
        if (calleeIds.has(base)) addRecord("override", calleeIds.get(member)!, calleeIds.get(base)!);
      }
    }
  }
}

const sourceFiles = program.getSourceFileNames().filter(isProjectFile).map((fileName) => program.getSourceFile(fileName)!);
for (const sourceFile of sourceFiles) {
  addRecord("compiled", getFile(sourceFile), 1, LAST_LINE);
  visitNodes(sourceFile, recordDefinition);
}
for (const sourceFile of sourceFiles) {
  visitNodes(sourceFile, recordCall);
  visitNodes(sourceFile, recordOverrides);
}
api.close();
console.log([...records].sort().join("\n"));
