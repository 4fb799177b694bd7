"""Lists what Python's libraries do with their arguments. `InlineProcess.act` explains the signatures."""

from __future__ import annotations

from guard.analysis.values import FETCHED, NAME
from guard.inline.objects import table

# These are other spellings of a name.
ALIASES = table(
    {
        "posixpath ntpath": "os.path",
        "io.open builtins.open": "open",
        "pathlib.PosixPath pathlib.WindowsPath pathlib.PurePath pathlib.PurePosixPath": "pathlib.Path",
        "importlib.import_module": "__import__",
    }
)

CONSTANTS = table(
    {
        "os.sep os.path.sep": "/",
        "os.curdir os.path.curdir": ".",
        "os.pardir os.path.pardir": "..",
        "os.devnull os.path.devnull": "/dev/null",
        "os.linesep": "\n",
        "sys.executable": "python3",
        "__name__": "__main__",
    }
)

# These return the open file.
OPENERS = table(
    {
        "open io.FileIO zipfile.ZipFile aiofiles.open dbm.open": "open:file mode:mode",
        "codecs.open gzip.open bz2.open lzma.open": "open:filename mode:mode",
        "gzip.GzipFile bz2.BZ2File lzma.LZMAFile": "open:filename mode:mode",
        "tarfile.open tarfile.TarFile h5py.File": "open:name mode:mode",
        "wave.open": "open:f mode:mode",
    }
)

FUNCTIONS = table(
    {
        "os.remove os.unlink os.rmdir os.removedirs": "delete:path",
        "os.mkdir": "folder:path",
        "os.makedirs": "folder:name",
        "os.truncate os.mkfifo os.mknod": "write:path",
        "os.chmod os.chown os.utime os.chflags os.setxattr os.removexattr shutil.chown": "attributes:path",
        "os.lchmod os.lchown": "link-attributes:path",
        "os.rename os.replace os.renames": "move:src to:dst",
        "os.link": "link:src to:dst",
        "os.symlink": "symlink:src to:dst",
        "os.chdir": "chdir:path",
        "shutil.rmtree": "delete-tree:path",
        "shutil.copy shutil.copy2": "copy:src into:dst",
        "shutil.copyfile": "copy:src to:dst",
        "shutil.copytree distutils.dir_util.copy_tree": "copy-tree:src to:dst",
        "shutil.move": "move:src into:dst",
        "shutil.copymode shutil.copystat": "text:src attributes:dst",
        "shutil.make_archive": "prefix:base_name text:format read:root_dir",
        "shutil.unpack_archive": "read:filename tree:extract_dir=.",
        "xml.etree.ElementTree.parse": "read:source",
    }
)

# These do more than their signatures show, so they are opaque as well.
OTHER_FUNCTIONS = table(
    {
        "urllib.request.urlretrieve": "text:url download:filename",
        """logging.FileHandler logging.handlers.RotatingFileHandler logging.handlers.TimedRotatingFileHandler
        logging.handlers.WatchedFileHandler logging.basicConfig""": "write:filename",
        "os.kill": "kill:pid signal:signal",
        "shelve.open": "prefix:filename",
        "venv.create": "tree:env_dir",
        "py_compile.compile": "read:file write:cfile",
        "cProfile.run": "text:statement write:filename",
        "runpy.run_path": "read:path_name",
        "send2trash.send2trash": "delete-tree:paths",
        "numpy.save numpy.savez numpy.savez_compressed soundfile.write": "write:file",
        "numpy.savetxt matplotlib.pyplot.imsave": "write:fname",
        "cv2.imwrite cv2.VideoWriter scipy.io.wavfile.write xlsxwriter.Workbook": "write:filename",
        "imageio.imwrite imageio.mimsave imageio.v2.imwrite imageio.v3.imwrite": "write:uri",
        "pandas.ExcelWriter": "write:path",
        "scipy.io.savemat": "write:file_name",
        "reportlab.pdfgen.canvas.Canvas reportlab.platypus.SimpleDocTemplate": "write:filename",
        "matplotlib.backends.backend_pdf.PdfPages": "write:filename",
        "torch.save": "text:obj write:f",
        "joblib.dump safetensors.torch.save_file": "text:value write:filename",
        "pyarrow.parquet.write_table": "text:table write:where",
        """numpy.load numpy.loadtxt numpy.genfromtxt numpy.fromfile torch.load joblib.load cv2.imread
        PIL.Image.open fitz.open pymupdf.open pdfplumber.open pypdf.PdfReader PyPDF2.PdfReader docx.Document
        pptx.Presentation openpyxl.load_workbook pandas.ExcelFile lxml.etree.parse
        xml.dom.minidom.parse""": "read:filename",
    }
)

# These go by the method's name alone, where the object comes from a library that is not followed.
METHODS = table(
    {
        "to_csv to_json to_hdf": "write:path_or_buf",
        "to_parquet to_pickle to_feather to_stata to_netcdf to_orc": "write:path",
        "to_html to_markdown to_latex to_string": "write:buf",
        "to_excel": "write:excel_writer",
        "savefig": "write:fname",
        "save": "write:fp",
        "to_file save_as": "write:filename",
        "tofile write_csv write_parquet write_json write_html write_image": "write:file",
        "write_pdf": "write:target",
        "screenshot": "write:path",
        "save_screenshot": "write:filename",
        "save_pretrained": "tree:save_directory",
        "extractall": "tree:path=.",
        "read_csv read_table read_pickle": "read:filepath_or_buffer",
        "read_json read_excel read_parquet read_feather": "read:path",
    }
)

# The path itself is the first argument.
PATH_METHODS = table(
    {
        "write_text write_bytes": "write",
        "touch": "touch",
        "mkdir": "folder",
        "unlink rmdir": "delete",
        "chmod": "attributes",
        "lchmod": "link-attributes",
        "rename replace move": "move to:target",
        "copy": "copy-tree to:target",
        "move_into": "move into:target_dir",
        "copy_into": "copy-tree into:target_dir",
        "symlink_to": "to symlink:target",
        "hardlink_to": "to link:target",
        "open": "open mode:mode",
        "read_text read_bytes iterdir walk": "read",
    }
)

# The first word says how the command is given: as a list or a string (`args`), as shell code, or as a file
# and the rest. The second says whether the result is an object that has the output, or that text itself.
STARTERS = table(
    {
        "subprocess.run subprocess.Popen": "args finished",
        "subprocess.call subprocess.check_call subprocess.check_output": "args output",
        "os.system subprocess.getoutput subprocess.getstatusoutput": "shell output",
        "os.popen asyncio.create_subprocess_shell": "shell finished",
        "asyncio.create_subprocess_exec": "words finished",
        "os.execv os.execvp os.execve os.execvpe": "vector output",
        "os.execl os.execlp": "file-words output",
    }
)

# This is what is known of the result, by a function's dotted name or a method's name.
RESULTS = table(
    {
        """len int float round abs ord hash id hex time.time time.time_ns time.strftime os.getpid os.getuid
        os.getlogin getpass.getuser uuid.uuid1 uuid.uuid4 random.randint random.random secrets.token_hex
        datetime.date.today datetime.datetime.now datetime.datetime.utcnow
        strftime isoformat timestamp hexdigest count index find rfind""": NAME,
    }
)
DOWNLOADERS = table({"urllib.request.urlopen requests.get httpx.get": FETCHED})

WRITING_FLAGS = frozenset(f"os.O_{name}" for name in ("WRONLY", "RDWR", "CREAT", "TRUNC", "APPEND"))
