cameras: {base_0_rgb: top, left_wrist_0_rgb: left_wrist, right_wrist_0_rgb: 
    right_wrist}
dtype: float32
horizon: 50
max_tokens: 80
mixture: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
rate: 30.0
relative: [true, true, true, true, true, true, false, true, true, true, true, 
    true, true, false]
state_in_prompt: true
tokenizer: tokenizer.model
