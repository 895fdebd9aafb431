"""NumPy's removed names, and the calls that it has become stricter about."""

from tf_util.legacy.imports.library import Library, View, deferred

LIBRARY = Library(
    "numpy",
    patches={
        "numpy": deferred(f"{__name__}.names:patch"),
        "tensorflow.python.client.session": deferred(f"{__name__}.ragged:patch_session"),
        "baselines.common.vec_env.dummy_vec_env": deferred(f"{__name__}.nested_rows:patch"),
    },
    views={"numpy": View(deferred(f"{__name__}.view:import_view"))},
    refused={
        f"numpy.{name}": "Use the numpy-financial package"
        for name in "fv ipmt irr mirr nper npv pmt ppmt pv rate".split()
    },
    pickled={
        "python.nested_rows": f"{__name__}.nested_rows",
        "python.numpy_names": f"{__name__}.names",
        "python.numpy_view": f"{__name__}.view",
        # dill stored the code that built the view, which reads this and the private names there.
        "python.numpy_view.hooks": "tf_util.legacy.imports.patching",
        "stable.Casts": f"{__name__}.names:_Casts",
        "stable.Rows": f"{__name__}.nested_rows:_Rows",
    },
)
