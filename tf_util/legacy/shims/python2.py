"""Python 2, which the runner does not translate: its names are refused, with the converter."""

import sys

from tf_util.legacy.imports.library import Library

ADVICE = "It is Python 2. Convert the code base with 2to3" + (
    ", which Python 3.12 and older have" if sys.version_info >= (3, 13) else ""
)

BUILTINS = frozenset(
    """StandardError apply basestring buffer cmp coerce execfile file intern long raw_input reduce
    reload unichr unicode xrange""".split()
)
DICT_METHODS = frozenset(
    "has_key iteritems iterkeys itervalues viewitems viewkeys viewvalues".split()
)
_MODULES = """BaseHTTPServer CGIHTTPServer ConfigParser Cookie DocXMLRPCServer HTMLParser Queue
    ScrolledText SimpleDialog SimpleHTTPServer SimpleXMLRPCServer SocketServer StringIO Tix
    Tkconstants Tkinter UserDict UserList UserString __builtin__ _winreg anydbm cPickle cStringIO
    commands cookielib copy_reg dbhash dumbdbm dummy_thread exceptions future_builtins gdbm
    htmlentitydefs htmllib httplib md5 mimetools new popen2 repr rfc822 robotparser sets sgmllib sha
    thread tkColorChooser tkFileDialog tkFont tkMessageBox tkSimpleDialog ttk urllib2 urlparse
    whichdb xmlrpclib""".split()
_MEMBERS = {
    "itertools": "ifilter ifilterfalse imap izip izip_longest",
    "string": "atof atoi join letters lowercase maketrans uppercase",
    "sys": "exc_clear maxint setdefaultencoding",
    "urllib": "quote quote_plus unquote urlencode urlopen urlretrieve",
}

LIBRARY = Library(
    "python2",
    refused=dict.fromkeys(
        [*_MODULES, *(f"{key}.{name}" for key in _MEMBERS for name in _MEMBERS[key].split())],
        ADVICE,
    ),
)
