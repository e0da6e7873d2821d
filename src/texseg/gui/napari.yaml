name: texseg
display_name: texseg
categories: [Segmentation, Annotation]
contributions:
  commands:
    - id: texseg.paint
      title: Paint and see
      python_name: texseg.gui:PaintWidget
  widgets:
    - command: texseg.paint
      display_name: Paint and see
