<annotation>
<size><width>20</width><height>16</height><depth>3</depth></size>
<object>
<name>leaf</name>
<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>5</xmax><ymax>9</ymax></bndbox>
</object>
</annotation>
