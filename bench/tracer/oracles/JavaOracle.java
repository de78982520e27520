import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import java.util.regex.*;
import java.util.stream.*;
import javax.lang.model.element.*;
import javax.lang.model.type.*;
import javax.lang.model.util.ElementFilter;
import javax.tools.*;

/**
 * Prints the edge file of a Java project, as javac resolves its calls.
 *
 * <p>Usage: java JavaOracle.java DIRECTORY CLASS_PATH SOURCE_DIRECTORY...
 */
public class JavaOracle {
  private final Set<String> records = new TreeSet<>();
  private final Map<Element, String> calleeIds = new HashMap<>();
  /** The callee ID that the overloads of one name in one type share. */
  private final Map<List<Object>, String> overloadIds = new HashMap<>();
  private final Path root;
  private final JavacTask task;
  private final Trees trees;

  private JavaOracle(Path root, JavacTask task) {
    this.root = root;
    this.task = task;
    this.trees = Trees.instance(task);
  }

  public static void main(String[] args) throws IOException {
    if (args.length < 3) {
      System.err.println("usage: java JavaOracle.java DIRECTORY CLASS_PATH SOURCE_DIRECTORY...");
      System.exit(2);
    }
    Path root = Path.of(args[0]).toRealPath();
    List<Path> sourceFiles = new ArrayList<>();
    for (String sourceDirectory : Arrays.copyOfRange(args, 2, args.length)) {
      try (Stream<Path> paths = Files.walk(root.resolve(sourceDirectory))) {
        paths.filter(path -> path.toString().endsWith(".java") && !path.endsWith("module-info.java")).forEach(sourceFiles::add);
      }
    }
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    var diagnostics = new DiagnosticCollector<JavaFileObject>();
    var fileManager = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8);
    // Attribution continues after errors, so that a missing dependency affects only the calls that use it.
    var options = List.of("-proc:none", "-classpath", args[1], "-Xmaxerrs", "1000000", "-XDshould-stop.ifError=FLOW");
    var task = (JavacTask) compiler.getTask(null, fileManager, diagnostics, options, null, fileManager.getJavaFileObjectsFromPaths(sourceFiles));
    new JavaOracle(root, task).printEdges();
    long errorCount = diagnostics.getDiagnostics().stream().filter(d -> d.getKind() == Diagnostic.Kind.ERROR).count();
    System.err.printf("%d source files, %d compiler errors%n", sourceFiles.size(), errorCount);
  }

  private void printEdges() throws IOException {
    var units = task.parse();
    task.analyze();
    for (var unit : units) {
      new DefinitionScanner(unit).scan(unit, null);
    }
    for (var unit : units) {
      new CallScanner(unit).scan(unit, null);
    }
    for (Element method : calleeIds.keySet()) {
      recordOverrides((ExecutableElement) method, method.getEnclosingElement().asType());
    }
    System.out.println(String.join("\n", records));
  }

  private void addRecord(Object... fields) {
    records.add(Stream.of(fields).map(String::valueOf).collect(Collectors.joining("\t")));
  }

  private void recordOverrides(ExecutableElement method, TypeMirror type) {
    for (TypeMirror supertype : task.getTypes().directSupertypes(type)) {
      if (supertype.getKind() != TypeKind.DECLARED) {
        continue;
      }
      for (var base : ElementFilter.methodsIn(task.getTypes().asElement(supertype).getEnclosedElements())) {
        if (calleeIds.containsKey(base) && task.getElements().overrides(method, base, (TypeElement) method.getEnclosingElement())) {
          addRecord("override", calleeIds.get(method), calleeIds.get(base));
        }
      }
      recordOverrides(method, supertype);
    }
  }

  private abstract class UnitScanner extends TreePathScanner<Void, Void> {
    final CompilationUnitTree unit;
    final String file;

    UnitScanner(CompilationUnitTree unit) {
      this.unit = unit;
      this.file = root.relativize(Path.of(unit.getSourceFile().toUri())).toString();
    }

    long getStart(Tree tree) {
      return trees.getSourcePositions().getStartPosition(unit, tree);
    }

    /** Returns a negative offset for a tree that the compiler generated. */
    long getEnd(Tree tree) {
      return trees.getSourcePositions().getEndPosition(unit, tree);
    }

    long getLine(long offset) {
      return unit.getLineMap().getLineNumber(offset);
    }
  }

  private class DefinitionScanner extends UnitScanner {
    private final CharSequence source;

    DefinitionScanner(CompilationUnitTree unit) throws IOException {
      super(unit);
      source = unit.getSourceFile().getCharContent(true);
      addRecord("compiled", file, 1, Integer.MAX_VALUE);
    }

    @Override
    public Void visitMethod(MethodTree tree, Void unused) {
      Element method = trees.getElement(getCurrentPath());
      if (method != null && getEnd(tree) >= 0) {
        String name = getName(method);
        long line = findNameLine(tree, tree.getModifiers(), Pattern.quote(name) + "\\s*[({]");
        String calleeId = overloadIds.computeIfAbsent(List.of(method.getEnclosingElement(), name), key -> file + ":" + line);
        calleeIds.put(method, calleeId);
        addRecord("function", calleeId, name, file, getLine(getStart(tree)), line);
        if (method.getKind() == ElementKind.CONSTRUCTOR && getCurrentPath().getParentPath().getLeaf() instanceof ClassTree type) {
          addRecord("function", calleeId, name, file, getLine(getStart(type)), findNameLine(type, type.getModifiers(), Pattern.quote(name)));
        }
      }
      return super.visitMethod(tree, unused);
    }

    /** Searches the source, because the tree API has no position for a declaration's name. */
    private long findNameLine(Tree declaration, ModifiersTree modifiers, String namePattern) {
      Matcher matcher = Pattern.compile(namePattern).matcher(source);
      int start = (int) Math.max(getStart(declaration), getEnd(modifiers));
      return getLine(matcher.find(start) ? matcher.start() : start);
    }
  }

  private static String getName(Element method) {
    return (method.getKind() == ElementKind.CONSTRUCTOR ? method.getEnclosingElement() : method).getSimpleName().toString();
  }

  private class CallScanner extends UnitScanner {
    CallScanner(CompilationUnitTree unit) {
      super(unit);
    }

    @Override
    public Void visitMethodInvocation(MethodInvocationTree tree, Void unused) {
      ExpressionTree select = tree.getMethodSelect();
      if (getEnd(select) >= 0) {
        Element callee = trees.getElement(getCurrentPath());
        recordCall(callee, tree, select, tree.getArguments(), true);
        if (select instanceof MemberSelectTree member) {
          recordExternalMethodOverrides(callee, member, member.getExpression());
        }
      }
      return super.visitMethodInvocation(tree, unused);
    }

    @Override
    public Void visitNewClass(NewClassTree tree, Void unused) {
      // An enum constant calls a constructor without naming it.
      boolean isExplicit = getEnd(tree.getIdentifier()) >= 0;
      Element constructor = trees.getElement(getCurrentPath());
      if (tree.getClassBody() != null) {
        constructor = findSuperConstructor(constructor);
      }
      // A default constructor calls the superclass constructor implicitly.
      while (constructor != null && !calleeIds.containsKey(constructor) && trees.getTree(constructor) != null) {
        constructor = findSuperConstructor(constructor);
        isExplicit = false;
      }
      Tree name = tree.getIdentifier() instanceof ParameterizedTypeTree generic ? generic.getType() : tree.getIdentifier();
      recordCall(constructor, tree, name, tree.getArguments(), isExplicit);
      return super.visitNewClass(tree, unused);
    }

    @Override
    public Void visitMemberReference(MemberReferenceTree tree, Void unused) {
      recordCall(trees.getElement(getCurrentPath()), tree, tree, List.of(), false);
      recordExternalMethodOverrides(trees.getElement(getCurrentPath()), tree, tree.getQualifierExpression());
      return super.visitMemberReference(tree, unused);
    }

    /** Returns the superclass constructor that a generated constructor calls, or null. */
    private Element findSuperConstructor(Element constructor) {
      if (constructor != null
          && trees.getTree(constructor) instanceof MethodTree method
          && !method.getBody().getStatements().isEmpty()
          && method.getBody().getStatements().get(0) instanceof ExpressionStatementTree superCall) {
        return trees.getElement(new TreePath(getCurrentPath(), superCall.getExpression()));
      }
      return null;
    }

    /** Permits the overrides of an external method, such as toString, in the subtypes of a receiver that the project declares. */
    private void recordExternalMethodOverrides(Element method, Tree select, Tree receiverTree) {
      TypeMirror receiver = trees.getTypeMirror(new TreePath(getCurrentPath(), receiverTree));
      if (method == null || calleeIds.containsKey(method) || !(receiver instanceof DeclaredType declared) || trees.getTree(declared.asElement()) == null) {
        return;
      }
      var types = task.getTypes();
      calleeIds.forEach((candidate, calleeId) -> {
        if (candidate.getSimpleName().equals(method.getSimpleName())
            && types.isSubtype(types.erasure(candidate.getEnclosingElement().asType()), types.erasure(receiver))) {
          addRecord("optional", calleeId, file, getLine(getStart(select)), getLine(getEnd(select) - 1));
        }
      });
    }

    private boolean hasErrorType(Tree argument) {
      TypeMirror type = trees.getTypeMirror(new TreePath(getCurrentPath(), argument));
      return type == null || type.getKind() == TypeKind.ERROR;
    }

    private void recordCall(Element callee, Tree call, Tree name, List<? extends Tree> arguments, boolean isRequired) {
      long firstLine = getLine(getStart(call));
      long line = getLine(Math.max(getStart(call), getEnd(name) - 1));
      if (!(callee instanceof ExecutableElement) || arguments.stream().anyMatch(this::hasErrorType)) {
        String simpleName = name instanceof MemberSelectTree select ? select.getIdentifier().toString() : name.toString();
        addRecord("unresolved", simpleName.replaceAll("\\s", ""), file, firstLine, line);
      } else if (calleeIds.containsKey(callee) && isRequired) {
        addRecord("call", calleeIds.get(callee), file, line, firstLine, line);
      } else if (calleeIds.containsKey(callee)) {
        addRecord("optional", calleeIds.get(callee), file, firstLine, line);
      }
    }
  }
}
