"""The old copies of `tf_util.py`, each described by its names and signatures.

Entries are parted by `;` or a line end. A class has the parameters of its constructor, a name
without brackets is a value, and a default of `...` stands for any. A name that is listed twice
had both forms. `*` marks the names by which a copy is told from a file that shares spellings.
"""

from __future__ import annotations

from typing import NamedTuple


class Source(NamedTuple):
    """One family of copies.

    `upstream` names its project in `digests.txt`, and `reading` is the module that gives its names
    their meaning.
    """

    title: str
    upstream: str
    reading: str
    entries: str


_REDUCTIONS = """
    sum(x, axis=None, keepdims=False); mean(x, axis=None, keepdims=False)
    max(x, axis=None, keepdims=False); min(x, axis=None, keepdims=False)
    var(x, axis=None, keepdims=False); std(x, axis=None, keepdims=False)
    argmax(x, axis=None); concatenate(arrs, axis=0)
"""
_FUNCTIONS = """
    *function(inputs, outputs, updates=None, givens=None)
    _Function(inputs, outputs, updates, givens, check_nan=False)
    *initialize(); *single_threaded_session(); ALREADY_INITIALIZED
"""
_FLAT = """
    var_shape(x); numel(x); intprod(x)
    *flatgrad(loss, var_list, clip_norm=None)
    *GetFlat(var_list); *SetFromFlat(var_list, dtype=tf.float32)
"""
_MODELS = """
    in_session(f); lrelu(x, leak=0.2); flattenallbut0(x); normc_initializer(std=1.0, axis=0)
    get_placeholder(name, dtype, shape); get_placeholder_cached(name); _PLACEHOLDER_CACHE
"""
_SWITCH = "switch(condition, then_expression, else_expression)"
_CONV = """
    conv2d(x, num_filters, name, filter_size=(3, 3), stride=(1, 1), pad="SAME", dtype=tf.float32, \
        collections=None, summary_tag=None)
"""
_INPUTS = """
    TfInput(name="(unnamed)"); PlacholderTfInput(placeholder); Uint8Input(shape, name=None)
    BatchInput(shape, dtype=tf.float32, name=None); is_placeholder(x); ensure_tf_input(thing)
    huber_loss(x, delta=1.0); minimize_and_clip(optimizer, objective, var_list, clip_val=10)
    get_session(); make_session(num_cpu=None, make_default=False)
    scope_vars(scope, trainable_only=False); scope_name(); absolute_scope_name(relative_scope_name)
"""
_RAY = f"""
    {_REDUCTIONS} {_FUNCTIONS} {_FLAT} {_MODELS}
    clip; l2loss(params); categorical_sample_logits(X)
    get_session(); save_state(fname); load_state(fname); eval(expr, feed_dict=None)
    set_value(v, val); reset(); VARIABLES; scope_vars(scope, trainable_only=False)
    dense(x, size, name, weight_init=None, bias=True)
"""
_BASELINES = f"""
    {_FUNCTIONS} {_FLAT} {_MODELS} {_CONV} {_SWITCH}
    huber_loss(x, delta=1.0); make_session(num_cpu=None, make_default=False, graph=None)
    display_var_info(vars)
"""

SOURCES = [
    Source("Ray ES", "ray", "tf_util", _RAY),
    Source("evolution-strategies-starter", "es-starter", "tf_util", _RAY + _SWITCH),
    Source(
        "Baselines 2017",
        "baselines",
        "tf_util.baselines",
        f"""
        {_RAY} {_CONV} {_INPUTS} {_SWITCH}
        save_state(fname, var_list=None); load_state(fname, var_list=None); VALUE_SETTERS
        logsigmoid(a); logit_bernoulli_entropy(logits); file_writer(dir_path)
        fancy_slice_2d(X, inds0, inds1); lengths_to_mask(lengths_b, max_length)
        mem_friendly_function(nondata_inputs, data_inputs, outputs, batch_size)
        densenobias(x, size, name, weight_init=None); wndense(x, size, name, init_scale=1.0)
        dropout(x, pkeep, phase=None, mask=None); batchnorm(x, name, phase, updates, gamma=0.96)
        Module(name); module(name); get_parents(node); topsorted(outputs)
        """,
    ),
    Source("Baselines 0.1.5", "baselines", "tf_util.baselines", _BASELINES),
    Source(
        "Baselines 2020",
        "baselines",
        "tf_util.baselines",
        f"""
        {_BASELINES}
        make_session(config=None, num_cpu=None, make_default=False, graph=None)
        get_session(config=None); get_available_gpus(session_config=None)
        save_state(fname, sess=None); load_state(fname, sess=None)
        save_variables(save_path, variables=None, sess=None)
        load_variables(load_path, variables=None, sess=None)
        adjust_shape(placeholder, data); launch_tensorboard_in_background(log_dir)
        """,
    ),
    Source(
        "Stable-Baselines",
        "stable-baselines",
        "tf_util.baselines",
        f"""
        {_FUNCTIONS}
        *single_threaded_session(make_default=False, graph=None); *initialize(sess=None)
        make_session(num_cpu=None, make_default=False, graph=None); in_session(func)
        var_shape(tensor); numel(tensor); intprod(tensor)
        *flatgrad(loss, var_list, clip_norm=None)
        *GetFlat(var_list, sess=None); *SetFromFlat(var_list, dtype=tf.float32, sess=None)
        huber_loss(tensor, delta=1.0); mse(pred, target); is_image(tensor)
        batch_to_seq(tensor_batch, n_batch, n_steps, flat=False)
        seq_to_batch(tensor_sequence, flat=False); check_shape(tensors, shapes)
        avg_norm(tensor); q_explained_variance(q_pred, q_true); sample(logits); calc_entropy(logits)
        gradient_add(grad_1, grad_2, param, verbose=0); outer_scope_getter(scope, new_scope="")
        get_trainable_vars(name); get_globals_vars(name)
        total_episode_reward_logger(rew_acc, rewards, masks, writer, steps)
        {_SWITCH}; lrelu(x, leak=0.2); leaky_relu(tensor, leak=0.2); flattenallbut0(tensor)
        conv2d(input_tensor, num_filters, name, filter_size=(3, 3), stride=(1, 1), pad="SAME", \
            dtype=tf.float32, collections=None, summary_tag=None)
        normc_initializer(std=1.0, axis=0); display_var_info(_vars); get_available_gpus()
        save_state(fname, sess=None, var_list=None); load_state(fname, sess=None, var_list=None)
        """,
    ),
    Source(
        "MADDPG",
        "maddpg",
        "tf_util.baselines",
        f"""
        {_REDUCTIONS} {_FUNCTIONS} {_INPUTS}
        softmax(x, axis=None); save_state(fname, saver=None); load_state(fname, saver=None)
        """,
    ),
    Source(
        "dqn-lambda",
        "dqn-lambda",
        "tf_util",
        """
        *make_session(seed); *create_copy_op(src_scope, dst_scope); get_available_gpus()
        *minimize_with_grad_clipping(optimizer, loss, var_list, clip)
        PiecewiseSchedule(endpoints, outside_value=None); linear_interpolation(l, r, alpha)
        *benchmark(env, policy, epsilon, n_episodes); get_episode_rewards(env)
        """,
    ),
    Source(
        "DeepMimic",
        "deepmimic",
        "tf_util",
        """
        var_shape(x); numel(x); intprod(x); disable_gpu(); xavier_initializer
        *flat_grad(loss, var_list, grad_ys=None); *copy(sess, src, dst)
        *GetFlat(sess, var_list); *SetFromFlat(sess, var_list, dtype=tf.float32)
        *fc_net(input, layers_sizes, activation, reuse=None, flatten=False)
        build_net(input_tfs, reuse=False); build_net(net_name, input_tfs, reuse=False)
        calc_logp_gaussian(x_tf, mean_tf, std_tf); calc_bound_loss(x_tf, bound_min, bound_max)
        bound_loss(val, bound_min, bound_max, axis=-1)
        """,
    ),
    Source(
        "batch-ppo",
        "batch-ppo",
        "tf_util",
        """
        create_nested_vars(tensors); reinit_nested_vars(variables, indices=None)
        assign_nested_vars(variables, tensors, indices=None); set_dimension(tensor, axis, value)
        *discounted_return(reward, length, discount); available_gpus()
        *fixed_step_return(reward, value, length, discount, window)
        *lambda_return(reward, value, length, discount, lambda_)
        *lambda_advantage(reward, value, length, discount, gae_lambda=1.0)
        diag_normal_kl(mean0, logstd0, mean1, logstd1); diag_normal_entropy(mean, logstd)
        diag_normal_logpdf(mean, logstd, loc)
        *gradient_summaries(grad_vars, groups=None, scope="gradients")
        *variable_summaries(vars_, groups=None, scope="weights")
        """,
    ),
    Source(
        "PyTorch MADDPG",
        "pytorch-maddpg",
        "tf_util",
        """
        soft_update(target, source, tau); hard_update(target, source); average_gradients(model)
        init_processes(rank, size, fn, backend="gloo"); *onehot_from_logits(logits, eps=0.0)
        *sample_gumbel(shape, eps=1e-20, tens_type=...); gumbel_softmax_sample(logits, temperature)
        gumbel_softmax(logits, temperature=0.5, hard=False)
        *transpose_list(mylist); *transpose_to_tensor(input_list)
        transpose_to_tensorAsitis(input_list)
        *giveCurrentAgentsAction(Actions, agent_number, batch=True, num=2, Tuples=True)
        """,
    ),
    Source(
        "Trax",
        "trax",
        "tf_util",
        """
        TimeStep; TimeStep(); *Trajectory(time_steps=None); *TRAJECTORY_FILE_FORMAT
        *BatchTrajectory(batch_size=1, trajectories=None, completed_trajectories=None)
        get_pickle_module(); *get_policy_model_files(output_dir)
        *get_policy_model_file_from_epoch(output_dir, epoch)
        *get_epoch_from_policy_model_file(policy_model_file)
        """,
    ),
    Source(
        "option-keyboard",
        "option-keyboard",
        "tf_util",
        "*SmartModuleExport(object_factory); *SmartModuleImport(module)",
    ),
]

# The digests of early revisions that have today's signature, but not its meaning.
OTHER_MEANINGS = {
    # Baselines' `load_variables` and `save_variables`, while they left out untrainable variables.
    *"12faee8c726b 7e8d8352af6b 7a1bb535cfbb bfc3bb53c948".split(),
    "024f4a32421d",  # Its `launch_tensorboard_in_background`, before that started a process.
    # dqn-lambda's `benchmark` for a recurrent policy; its `get_available_gpus` of device names.
    *"14c554b2ddc3 95007a42f19f ce10071eb16d".split(),
    # tensor2tensor's `TimeStep` and `Trajectory` without `info`.
    *"140dd0f46f21 1774778b255f 50216f5b1afb 554c4447a639 70c179cd2942".split(),
    *"72412a56da3f b32c01d3e999 e01926014926".split(),
}
